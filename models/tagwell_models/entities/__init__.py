"""Named-entity recognition (NER) and entity linking.

A text is split into words and sentences (`passage`). A model labels the words (`token_classifier`,
`student` or `spacy_pipeline`), and `recognition` decodes the labels into spans. `linking` then
gives each span an entry of the `catalog`. `predictors` joins the steps.
"""
