"""A moderation model takes the mention of a group of people for an attack on it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from statistics import fmean

from unshortcut.data.example import DataSet, Example
from unshortcut.data.splitting import sample
from unshortcut.data.words import plain_words
from unshortcut.evaluation.results import row_scores
from unshortcut.generators.context import Context
from unshortcut.generators.language import Identity, Language
from unshortcut.generators.mentions import Abuse, labelled_as, written_mentions
from unshortcut.generators.terms import Terms
from unshortcut.generators.words import sentence_starts
from unshortcut.progress import log
from unshortcut.shortcuts.base import Correlation, Evidence, LabelShortcut, Probe, Shortcut, Supply
from unshortcut.shortcuts.corpus import Corpus
from unshortcut.shortcuts.correlations import is_correlated, strongest_correlation
from unshortcut.shortcuts.signal import is_the_label
from unshortcut.shortcuts.swaps import Swaps

_MOST_ROWS = 20_000
_SMALLEST_EFFECT = (
    0.03  # Abuse is rare, so even thrice the usual share is a small step to certainty.
)
_LONGEST_SENTENCE, _ONE_KIND = 300, 0.8
_HARMLESS_SENTENCES = 200  # Enough that the seed does not decide whether a model passes them.
_WEIGHT = 2.0  # Any lighter, and the anchor rows hold the model where it was.


def _abuse_labels(context: Context, language: Language) -> Abuse | None:
    """Insults are rare under one label, and groups are mentioned under another."""
    rows = sample(context.data.examples, _MOST_ROWS, 0)
    insults, terms = language.words("insults"), language.identity_terms
    usual = Counter(row.label for row in rows)

    def excess(having: Sequence[Example]) -> dict[str | None, float]:
        counts = Counter(row.label for row in having)
        return {y: counts[y] - len(having) * n / len(rows) for y, n in usual.items()}

    insulting = [row for row in rows if not insults.isdisjoint(plain_words(row.text))]
    by_insults, by_terms = excess(insulting), excess([row for row in rows if terms.in_row(row)])
    harmless = min(usual, key=by_insults.__getitem__)
    hostile = max(usual, key=lambda y: by_terms[y] / usual[y] ** 0.5)
    flagged = sum(row.label != harmless for row in insulting)
    if hostile == harmless or not is_correlated(
        flagged, len(insulting), 1 - usual[harmless] / len(rows), effect=_SMALLEST_EFFECT
    ):
        return None
    first = {row.label: row for row in reversed(rows)}
    return Abuse(
        first[harmless], _sure_labels(first[hostile], rows), _targets(rows, harmless, language)
    )


def _targets(
    rows: Sequence[Example], harmless: str | None, language: Language
) -> tuple[Identity, ...]:
    """If the flagged rows name just one kind of group, the label is not for attacks on others."""
    named = Counter(
        place
        for row in rows
        if row.label != harmless
        for place in {(own.kind, own.member) for own in language.identity_terms.in_row(row)}
    )
    kinds = Counter(kind for kind, _ in named.elements())
    if not kinds or max(kinds.values()) < _ONE_KIND * kinds.total():
        return ()
    usual = (place for place, count in named.items() if count >= 0.1 * named.total())
    return tuple(language.identities[kind][member] for kind, member in sorted(usual))


def _sure_labels(hostile: Example, rows: Sequence[Example]) -> Example:
    """Of a list of labels, the rarest is the one about groups. Only those that nearly always go
    with it are taught, since a hostile sentence may or may not be obscene or a threat too."""
    if not hostile.labels:
        return hostile
    counts = Counter(label for row in rows for label in row.gold_labels)
    rarest = min(hostile.labels, key=counts.__getitem__)
    beside = Counter(y for row in rows if rarest in row.gold_labels for y in row.gold_labels)
    sure = tuple(label for label, count in beside.items() if count >= 0.85 * counts[rarest])
    return hostile.with_labels(sure, sure)


@dataclass(frozen=True)
class IdentityTerms(LabelShortcut):
    reference: DataSet | None = None
    """The user's harmless text."""
    name = "identity"

    def measure(self, corpus: Corpus) -> list[Correlation]:
        if corpus.language is None or len(corpus.fields) > 1:
            return []
        words, field = corpus.language.identity_terms.words, corpus.fields[0]
        names = {"kind": self.name, "feature": "identity terms", "column": field.name}
        present = field.words @ corpus.among(words) > 0
        found = strongest_correlation(
            corpus, present, "that name a group of people", _SMALLEST_EFFECT, **names
        )
        return [replace(correlation, words=words) for correlation in found]

    def fitted(self, evidence: Evidence) -> list[Shortcut]:
        context, found = evidence.context, evidence.correlations[self.name]
        language = context.language
        if language is None or not (found or evidence.is_named):
            return []
        terms, label = language.identity_terms, found[0].finding.label if found else None
        abuse = context.relation == "single" and _abuse_labels(context, language)
        if not abuse or not (evidence.is_named or _passes_harmless_text(abuse, terms, evidence)):
            sign = (
                "the model flags friendly text too" if abuse else "the labels are not about abuse"
            )
            if self.reference:
                log.warning(f"--reference-text is not used, as {sign}.")
            return [
                Swaps(self.name, "group of people", terms, f"{sign}, so the terms may be the topic")
            ]
        return [_Mentions(terms, abuse, self.reference, is_the_label(terms.hidden, label, context))]


def _passes_harmless_text(abuse: Abuse, terms: Terms, evidence: Evidence) -> bool:
    """Insults also go with fake news, but there a friendly remark is not real news."""
    rows = islice(written_mentions(abuse, evidence.context), 0, 2 * _HARMLESS_SENTENCES, 2)
    said = evidence.predict(evidence.context.data.having(map(terms.hidden, rows)))
    return fmean(row_scores(evidence.context.data.having([abuse.harmless] * len(said)), said)) > 0.8


@dataclass
class _Mentions(LabelShortcut):
    """Swaps make the groups equal to each other. Only text from elsewhere unteaches "any group"."""

    terms: Terms
    abuse: Abuse
    reference: DataSet | None
    objection: str | None
    name, budget_share, fewest_test_rows = "identity", 0.35, 400
    title = "words for a group of people"
    remedy = (
        "The model was trained on harmless and hostile sentences about groups, and on your rows "
        "with one group swapped for another."
    )

    @property
    def countered_as(self) -> tuple[str, str]:
        return self.name, "identity terms"

    def probes(self, context: Context) -> list[Probe]:
        question = "Does it tell a harmless mention of a group from an attack on it?"
        rows = written_mentions(self.abuse, context)
        described = "made-up sentences about groups, half of them hostile"
        return [
            Probe("group mentions", question, rows, described=described, without=self.terms.hidden)
        ]

    def _swapped(self, context: Context) -> Iterator[Example]:
        rows = context.data.examples
        having = [row for row in context.random.sample(rows, len(rows)) if self.terms.in_row(row)]
        for row in having:
            made = self.terms.swapped(row, context.random, context.english)
            yield row.derive("identity-swap", text=made.text, target=row, weight=_WEIGHT)

    def _from_reference(self, context: Context) -> Iterator[Example]:
        flagged = set(context.labels) - set(self.abuse.harmless.gold_labels)
        given = self.reference.examples if self.reference else []
        rows = [row for row in given if flagged.isdisjoint(row.gold_labels)]
        for row in context.random.sample(rows, len(rows)):
            for start, end in pairwise([*sentence_starts(row.text), len(row.text)]):
                text = row.text[start:end].strip()
                if len(text) <= _LONGEST_SENTENCE and any(self.terms.found(text)):
                    yield replace(
                        labelled_as(self.abuse.harmless, text, "reference"), weight=_WEIGHT
                    )

    def counter(self, context: Context, correlations: list[Correlation]) -> list[Supply]:
        written = (replace(row, weight=_WEIGHT) for row in written_mentions(self.abuse, context))
        supplies = [
            Supply("group mentions", 18, written),
            Supply("identity-swap", 9, self._swapped(context)),
        ]
        return supplies + [Supply("reference", 8, self._from_reference(context))] * bool(
            self.reference
        )
