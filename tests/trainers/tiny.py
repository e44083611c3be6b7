"""Real models of each family with a few thousand random weights, and requests to train them on."""

import random
from itertools import product

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tagwell_models.taxonomy.tree import Label, Taxonomy
from tagwell_trainers.data.examples import Example

TAXONOMY = Taxonomy(
    [
        Label("money", "Money"),
        Label("refund", "Money back", "money"),
        Label("invoice", "Money invoiced", "money"),
        Label("venue", "Venue"),
        Label("parking", "Parking", "venue"),
        Label("food", "Food", "venue"),
    ]
)
SUBJECTS = {
    "refund": ["refund", "repayment", "reimbursement"],
    "invoice": ["invoice", "bill", "receipt"],
    "parking": ["car park", "garage", "parking space"],
    "food": ["lunch", "vegan meal", "dinner"],
}
OPENINGS = ["where is my", "i need the", "please sort out our", "any news on the", "what about a"]
ENDINGS = ["today", "for monday", "for my team", "in berlin"]


def requests(label):
    return [" ".join(parts) for parts in product(OPENINGS, SUBJECTS[label], ENDINGS)]


def examples(each=60):
    rng = random.Random(0)
    rows = [(text, label) for label in SUBJECTS for text in rng.sample(requests(label), each)]
    return [Example(text, (label,), (line,)) for line, (text, label) in enumerate(rows, 1)]


def _tokenizer(template, **special):
    texts = [*(x.text for x in examples()), *(x.name.lower() for x in TAXONOMY), "label : . 2 3"]
    tokens = ["<pad>", "</s>", "<unk>", "<s>", *sorted({w for x in texts for w in x.split()})]
    tokenizer = Tokenizer(models.WordLevel({x: i for i, x in enumerate(tokens)}, "<unk>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    ends = [("<s>", 3), ("</s>", 1)]
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=ends)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, unk_token="<unk>", eos_token="</s>", **special
    )


def build(family, folder):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    if family == "bert":
        tokenizer = _tokenizer("<s> $A </s>", pad_token="<pad>", bos_token="<s>")
        config = transformers.BertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
        model = transformers.BertModel(config)
    elif family == "llama":
        # Like Llama's own, this tokenizer has no padding token.
        tokenizer = _tokenizer("<s> $A", bos_token="<s>")
        config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=2, **sizes)
        model = transformers.LlamaForCausalLM(config)
    else:
        tokenizer = _tokenizer("$A </s>", pad_token="<pad>")
        sizes = {"d_model": 64, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 4}
        config = transformers.T5Config(vocab_size=len(tokenizer), decoder_start_token_id=0, **sizes)
        model = transformers.T5ForConditionalGeneration(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
