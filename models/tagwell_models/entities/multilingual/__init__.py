"""NER for the languages that `models.ner` does not read.

The model is the lower layers of `models.multilingual_encoder` (`graph`) under a small `head`, which
is fitted at first use on the model-labelled sentences in `examples/`. The result is an ordinary
exported token classifier.
"""
