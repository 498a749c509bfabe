"""How a result shows itself in a notebook, and turns into Markdown or a data frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from unshortcut.errors import import_extra
from unshortcut.evaluation.results import Result
from unshortcut.report.blocks import Block
from unshortcut.report.markdown import markdown


class Displayed(ABC):
    @abstractmethod
    def blocks(self, brief: bool = False) -> list[Block]:
        """The whole report, or with `brief` what fits a terminal."""

    @abstractmethod
    def records(self) -> list[dict[str, Any]]:
        """The rows of `to_frame`."""

    def to_frame(self) -> Any:
        return import_extra("pandas", "notebook").DataFrame(self.records())

    def to_markdown(self) -> str:
        return markdown(self.blocks(brief=True))

    def _repr_html_(self) -> str:
        from unshortcut.report.page import html

        return html(self.blocks())

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        # A notebook stores this beside the HTML, and the plain `repr` is very long.
        printer.text(self.to_markdown())


def score_records(results: Iterable[Result]) -> list[dict[str, Any]]:
    """One for each data set and metric."""
    records = []
    for result in results:
        for metric, value in result.metrics.items():
            low, high = result.intervals.get(metric, (None, None))
            record = {"data": result.data, "rows": result.rows, "metric": metric}
            record |= {"value": value, "low": low, "high": high}
            if change := result.differences.get(metric):
                record |= {"baseline": value - change.value, "change": change.value}
                record |= {"change_low": change.low, "change_high": change.high}
            records.append(record)
    return records
