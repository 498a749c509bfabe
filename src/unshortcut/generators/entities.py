"""The people, places and organisations of a data set, as a named-entity tagger finds them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from unshortcut.generators.context import Context
from unshortcut.generators.neural import loaded_model
from unshortcut.generators.terms import Terms

# The multilingual one is larger, and no better on English.
ENGLISH_TAGGER, TAGGER = "dslim/distilbert-NER", "Davlan/distilbert-base-multilingual-cased-ner-hrl"
_KINDS = ("PER", "LOC", "ORG")
_SURE = 0.9


def tagged_names(texts: Sequence[str], context: Context) -> Terms:
    """Names of one kind and one number of words can stand for each other."""
    from transformers import pipeline

    default = ENGLISH_TAGGER if context.english else TAGGER
    network, tokenizer = loaded_model("ForTokenClassification", default, context)
    tagger = pipeline(
        "ner", network, tokenizer=tokenizer, aggregation_strategy="first", device=network.device
    )
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for text, entities in zip(texts, tagger(list(texts)), strict=True):
        for entity in entities:
            name = text[entity["start"] : entity["end"]]
            if entity["score"] >= _SURE and len(name) > 2 and not name.islower():
                votes[name][entity["entity_group"]] += 1
    kinds = defaultdict(list)
    for name, counts in votes.items():
        if (kind := counts.most_common(1)[0][0]) in _KINDS:
            kinds[kind, " " in name].append((name,))
    return Terms(list(kinds.values()), match_case=True)
