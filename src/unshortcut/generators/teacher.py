"""A teacher model's view of generated or coarsely labelled rows."""

from dataclasses import replace

from unshortcut.backends.base import Predictor
from unshortcut.data.example import DataSet
from unshortcut.data.labels import label_key
from unshortcut.evaluation.results import row_scores


def confirmed(data: DataSet, teacher: Predictor) -> DataSet:
    """The rows whose label or answer the teacher gives too."""
    if not len(data):
        return data
    data = teacher.checked(data)
    scores = row_scores(data, teacher.predict(data))
    return data.having(
        row for row, score in zip(data.examples, scores, strict=True) if score >= 0.5
    )


def relabelled(data: DataSet, teacher: Predictor) -> DataSet:
    """Give each `non-x` row the teacher's finer label. A row that it calls x is dropped."""
    data = teacher.checked(data)
    coarse = [row for row in data.examples if label_key(row.label or "").startswith("non_")]
    said, rows = iter(teacher.predict(data.having(coarse))), []
    for row in data.examples:
        key = label_key(row.label or "")
        if not key.startswith("non_"):
            rows.append(row)
        elif label_key(label := next(said).value) != key[4:]:
            rows.append(replace(row, label=label.lower()))
    return data.having(rows)
