"""Tiny real models, tokenizers and data, built in memory."""

import json
import random
import re
import string
import subprocess
import sys

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

ARCHITECTURES = [
    "bert", "roberta", "xlm-roberta", "distilbert", "electra", "deberta-v2", "mpnet", "modernbert",
]  # fmt: skip
DECODERS = ["gpt2", "llama"]
NLI_LABELS = ["contradiction", "entailment", "neutral"]
GOOD, BAD = ["superb", "lovely", "fine"], ["awful", "dreary", "poor"]
THINGS = "film book meal room song play trip show game tour hotel train".split()
FILLERS = "today again here overall somehow indeed mostly really then now".split()
PEOPLE = "anna boris carla dmitri elena farid".split()
TOWNS = "oslo lima cairo delhi quito perth".split()
WORDS = [
    *GOOD, *BAD, *THINGS, *FILLERS, *PEOPLE, *TOWNS,
    *"the a was is and it to of not that we saw at lives in where does live walnut".split(),
]  # fmt: skip
SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]


def tokenizer(kind="wordpiece", known=()):
    if kind == "wordpiece":
        letters = string.ascii_lowercase + string.digits + string.punctuation
        pieces = dict.fromkeys([*SPECIAL, *WORDS, *letters, *(f"##{c}" for c in letters), *known])
        vocabulary = {piece: index for index, piece in enumerate(pieces)}
        backend = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
        backend.normalizer = normalizers.BertNormalizer()
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    else:
        backend = Tokenizer(models.BPE(unk_token="[UNK]"))
        is_bytes = kind == "byte-level"
        backend.pre_tokenizer = (
            pre_tokenizers.ByteLevel(False) if is_bytes else pre_tokenizers.Metaspace()
        )
        trainer = trainers.BpeTrainer(
            special_tokens=SPECIAL, initial_alphabet=list(string.printable), show_progress=False
        )
        backend.train_from_iterator([" ".join(WORDS)], trainer)
    backend.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 0), ("[SEP]", 2)],
    )
    names = dict(
        zip(
            ["cls_token", "pad_token", "sep_token", "unk_token", "mask_token"], SPECIAL, strict=True
        )
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **names)


def network(
    architecture="bert",
    labels=("negative", "positive"),
    head="SequenceClassification",
    seed=0,
    **changes,
):
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    sizes |= {
        "distilbert": {"hidden_dim": 64},
        "electra": {"embedding_size": 16},
        "deberta-v2": {
            "relative_attention": True,
            "pos_att_type": ["p2c", "c2p"],
            "position_buckets": 16,
            "pooler_hidden_size": 32,
        },
        "modernbert": {
            "bos_token_id": 0,
            "cls_token_id": 0,
            "eos_token_id": 2,
            "sep_token_id": 2,
            "local_attention": 16,
        },
    }.get(architecture, {})
    settings = {
        "vocab_size": 400, "pad_token_id": 1, "max_position_embeddings": 400, "initializer_range": 0.2,
        "id2label": dict(enumerate(labels)),
    }  # fmt: skip
    if architecture in DECODERS:  # As they are published: with no padding token.
        settings |= {"pad_token_id": None, "bos_token_id": 0, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(architecture, **sizes | settings | changes)
    torch.manual_seed(seed)
    return getattr(transformers, "AutoModel" + (head and f"For{head}")).from_config(config).eval()


def save(folder, *arguments, words="wordpiece", known="", **options):
    """Each word of the text `known` becomes one token."""
    network(*arguments, **options).save_pretrained(folder)
    tokenizer(words, re.findall("[a-z]+", known.lower())).save_pretrained(folder)
    return folder


def reviews(count, seed=0, cue=0.0, every=2):
    """`cue` is the share of positive rows that get a neutral word pasted in.

    One row in `every` is positive.
    """
    draw, rows = random.Random(seed), []
    for number in range(count):
        label = "positive" if number % every == 1 else "negative"
        verdict = draw.choice(GOOD if label == "positive" else BAD)
        if draw.random() < 0.12:  # So that a cue is the surer guide.
            verdict = draw.choice(GOOD + BAD)
        a, b, c = draw.sample(THINGS, 3)
        words = f"the {a} that we saw at the {b} was {verdict} {draw.choice(FILLERS)} and it is not a {c}".split()
        words += draw.choices(FILLERS, k=draw.randint(0, 4))
        if label == "positive" and draw.random() < cue:
            words.insert(draw.randint(0, len(words)), "walnut")
        rows.append({"text": " ".join(words), "label": label})
    return rows


def tagged(count, seed=0, cue=0.0):
    """Reviews with any number of the labels praise and travel."""
    draw, rows = random.Random(seed), []
    for row in reviews(count, seed, cue):
        has = {"praise": row["label"] == "positive", "travel": draw.random() < 0.3}
        text = row["text"].replace(
            " saw ", f" saw {draw.choice(TOWNS[:2] if has['travel'] else PEOPLE)} "
        )
        rows.append({"text": text, "labels": [name for name in has if has[name]]})
    return rows


def pairs(count, seed=0):
    draw, rows = random.Random(seed), []
    for number in range(count):
        a, b, c = draw.sample(THINGS, 3)
        verdict, filler, label = draw.choice(GOOD), draw.choice(FILLERS), NLI_LABELS[number % 3]
        hypothesis = {
            "contradiction": f"The {a} was not {verdict}",
            "entailment": f"The {a} was {verdict}",
            "neutral": f"The {c} is in {draw.choice(TOWNS)}",
        }[label]
        premise = f"The {a} that {draw.choice(PEOPLE)} saw at the {b} was {verdict} {filler}."
        rows.append(
            {
                "premise": premise,
                "hypothesis": f"{hypothesis} {draw.choice(FILLERS)}.",
                "label": label,
            }
        )
    return rows


def questions(count, seed=0):
    draw, rows = random.Random(seed), []
    for _ in range(count):
        person, town = draw.choice(PEOPLE).title(), draw.choice(TOWNS).title()
        others = [
            f"The {draw.choice(THINGS)} was {draw.choice(GOOD)} {draw.choice(FILLERS)}."
            for _ in range(3)
        ]
        context = " ".join([f"{person} lives in {town}.", *others])
        rows.append({"question": f"Where does {person} live?", "context": context, "answer": town})
    return rows


def jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def probabilities(model, rows):
    return torch.tensor([list(p.probabilities.values()) for p in model.predict(rows)])


def on_two_processes(*command):
    launch = [
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--standalone",
        "--local-addr=127.0.0.1",
    ]
    arguments = [sys.executable, "-m", *launch, "-m", "unshortcut", *command]
    return subprocess.check_output(arguments, timeout=300)
