"""`demo`: a small run of `repair` on a real model.

The rows below are model-labelled. They have the habits of crowd-written NLI data: entailments
reuse the premise's words, contradictions negate, and neutral rows add detail.
"""

import json
from itertools import product
from pathlib import Path

from unshortcut.commands.repair.output import RECORD_FILE
from unshortcut.commands.repair.result import Repair
from unshortcut.commands.repair.run import repair
from unshortcut.progress import log

MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
_BUDGET = 50_000
_DATA_NAME = "unshortcut demo"
_SUBJECTS = [
    "A woman", "A man", "An old woman", "A teenager", "My sister", "Our neighbour", "A tourist",
    "His grandfather", "A student", "Her colleague", "A young man", "The new tenant",
]  # fmt: skip
# What is going on; something that follows; something that cannot be so; something that may be.
_SCENES = """\
slicing onions for a soup | slicing onions | not touching any food | cooking for a birthday party
riding a bicycle along the river | riding a bicycle | asleep in bed | training for a long race
reading a newspaper on the train | on the train | not reading anything | looking for a job in the newspaper
painting a fence in the rain | outside | staying dry indoors | painting the fence for the first time
buying apples at a street stall | buying fruit | not buying anything | planning to bake a pie tonight
playing the piano in an empty hall | playing an instrument | never near a piano | practising for an exam
swimming across a cold lake | in the water | driving a bus | trying to win a bet with friends
repairing a lamp at the table | repairing a lamp | running through a forest | repairing a very old gift
walking two dogs in the snow | walking dogs | not with any animal | on the way to the vet
climbing a ladder to the roof | climbing a ladder | lying on the sofa | about to mend a leak
writing a letter by the window | writing | not writing at all | writing to a dear old friend
carrying boxes up the stairs | carrying boxes | carrying nothing | moving into a larger flat
watering tomatoes on a balcony | watering plants | diving in the sea | hoping for a prize this year
singing loudly in the shower | singing | completely silent | getting ready for a wedding
waiting for a bus in the dark | waiting for a bus | flying a plane | late for the night shift
eating noodles with chopsticks | eating | not eating | eating dinner after a long day"""


def sample_rows() -> list[dict[str, str]]:
    rows = []
    for subject, scene in product(_SUBJECTS, _SCENES.splitlines()):
        premise, *hypotheses = (f"{subject} is {part}." for part in scene.split(" | "))
        for hypothesis, label in zip(
            hypotheses, ("entailment", "contradiction", "neutral"), strict=True
        ):
            rows.append({"premise": premise, "hypothesis": hypothesis, "label": label})
    return rows


def _is_earlier_demo(folder: Path) -> bool:
    try:
        return list(json.loads((folder / RECORD_FILE).read_bytes())["data"]) == [_DATA_NAME]
    except OSError, ValueError, KeyError, TypeError:
        return False


def demo(out: str | Path = "unshortcut-demo", *, overwrite: bool = False) -> Repair:
    overwrite = overwrite or _is_earlier_demo(Path(out))
    log.info(f"Repairing {MODEL} on built-in rows. The first run downloads it (330 MB).")
    keep = ("typo", "swap", "partial_input", "length", "negation")  # To stay within minutes.
    return repair(
        MODEL,
        {_DATA_NAME: sample_rows()},
        out,
        overwrite=overwrite,
        budget=_BUDGET,
        keep=keep,
        max_loss=3,
    )
