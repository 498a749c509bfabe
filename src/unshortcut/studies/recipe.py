"""A study's recipe: TOML, so it holds data and never code."""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any

from annotated_types import MinLen
from pydantic import BeforeValidator, NonNegativeInt, PositiveInt, model_validator, with_config

from unshortcut.errors import InputError
from unshortcut.methods.table import foreign_options, method_named
from unshortcut.options import validated
from unshortcut.training.settings import TrainSettings

Names = Annotated[
    list[str], BeforeValidator(lambda own: [own] if isinstance(own, str) else own), MinLen(1)
]


class _WithOptions:
    """A table whose other keys are options of the command that it runs."""

    @model_validator(mode="before")
    @classmethod
    def _gathered(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        known = {own.name for own in fields(cls)} - {"options"}  # type: ignore[arg-type]
        rest = {key: value for key, value in table.items() if key not in known}
        return {key: table[key] for key in known & table.keys()} | {"options": rest}


@dataclass(kw_only=True)
class DataStage(_WithOptions):
    file: str | None = None
    """Relative to the data folder, or an `hf:` spec."""
    build: str | None = None
    source: str | None = None
    join: list[str] = field(default_factory=list)
    """Other data to put together as one set."""
    domain: str | None = None
    """The training set whose expert handles these rows, where experts are routed by domain."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def sources(self) -> list[str]:
        return [self.source] if self.source else self.join


@dataclass(kw_only=True)
class Variant(_WithOptions):
    model: str | None = None
    """A MODEL, or the name of another variant."""
    train: list[str] = field(default_factory=list)
    repair: list[str] = field(default_factory=list)
    ensemble: list[str] = field(default_factory=list)
    dev: list[str] = field(default_factory=list)
    anchor: list[str] = field(default_factory=list)
    seeds: list[int] = field(default_factory=list)
    search: dict[str, Annotated[list[Any], MinLen(1)]] = field(default_factory=dict)
    trials: PositiveInt = 20
    predict: dict[str, Any] = field(default_factory=dict)
    """Options for prediction."""
    routes: NonNegativeInt = 0
    """Show its use of experts, on this many rows of each test set."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def uses(self) -> list[str]:
        return [*self.train, *self.repair, *self.dev, *self.anchor]


@with_config(extra="forbid")
@dataclass(kw_only=True)
class Recipe:
    title: str = "Study"
    seeds: Annotated[list[int], MinLen(1)] = field(default_factory=lambda: [0])
    baseline: str | None = None
    compare: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of variants, whose differences are shown besides those from the baseline."""
    columns: Annotated[dict[str, Names], MinLen(1)]
    """Each column of the table is the mean over its test sets."""
    average: list[str] = field(default_factory=list)
    """The columns that the mean is taken over. Default: all."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Options for every variant that trains and has a use for them."""
    data: dict[
        str,
        Annotated[
            DataStage, BeforeValidator(lambda own: {"file": own} if isinstance(own, str) else own)
        ],
    ]
    variants: Annotated[dict[str, Variant], MinLen(1)]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.columns.values() for name in names))

    def parents(self, name: str) -> list[str]:
        variant = self.variants[name]
        return variant.ensemble or [
            model for model in [variant.model or ""] if model in self.variants
        ]

    def options_of(self, name: str) -> dict[str, Any]:
        variant = self.variants[name]
        if not variant.train:
            return variant.options
        given = self.defaults | variant.options
        # A default holds for the variants that have a use for it.
        unused = foreign_options(method_named(given.get("method", TrainSettings.method)))
        unused |= set() if variant.dev or "dev_share" in given else {"eval_every", "patience"}
        unused |= set() if variant.anchor else {"anchor_weight"}
        return {k: v for k, v in self.defaults.items() if k not in unused} | variant.options

    def seeds_of(self, name: str) -> list[int]:
        """A variant that trains nothing varies only as its parents do."""
        variant = self.variants[name]
        if variant.train or variant.repair:
            return variant.seeds or self.seeds
        return max((self.seeds_of(parent) for parent in self.parents(name)), key=len, default=[0])

    def needs_labels(self, name: str) -> bool:
        """An anchor needs none, and nor do the rows that it is merely drawn from."""
        uses = ((*own.train, *own.repair, *own.dev) for own in self.variants.values())
        return any(name in names for names in (self.tests, *uses)) or any(
            stage.build not in (None, "sample", "split") or self.needs_labels(child)
            for child, stage in self.data.items()
            if name in stage.sources
        )

    def origins(self, name: str) -> set[str]:
        return {name}.union(*map(self.origins, self.data[name].sources))


def check_names(names: Iterable[str | None], known: Sequence[str], where: str) -> None:
    if unknown := [name for name in names if name is not None and name not in known]:
        raise InputError(f"{where} names {unknown[0]!r}, which is none of {list(known)}.")


def _check(recipe: Recipe) -> None:
    data, variants = list(recipe.data), list(recipe.variants)
    check_names(recipe.tests, data, "[columns]")
    check_names(recipe.average, list(recipe.columns), "average")
    check_names([recipe.baseline], variants, "baseline")
    for pair in recipe.compare:
        check_names(pair, variants, "compare")
    for name, stage in recipe.data.items():
        ways = sum(map(bool, (stage.file, stage.build, stage.join)))
        if ways != 1 or bool(stage.build) != bool(stage.source):
            raise InputError(f"[data.{name}] needs one of file, join, or build with source.")
        check_names(stage.sources, data, f"[data.{name}]")
    for name, variant in recipe.variants.items():
        check_names(variant.uses, data, name)
        check_names(variant.ensemble, variants, name)
    try:
        TopologicalSorter({name: stage.sources for name, stage in recipe.data.items()}).prepare()
        TopologicalSorter({name: recipe.parents(name) for name in variants}).prepare()
    except CycleError as error:
        raise InputError(f"The recipe goes in a circle: {error.args[1]}.") from error
    for name, variant in recipe.variants.items():
        if bool(variant.model) == bool(variant.ensemble) or (variant.train and variant.repair):
            raise InputError(
                f"{name} needs either ensemble, or a model with at most one of train and repair."
            )
        if any(recipe.variants[parent].ensemble for parent in recipe.parents(name)):
            raise InputError(f"{name} builds on an ensemble, which is no model.")
        if "seed" in variant.options:
            raise InputError(f"{name}: give seeds as a list of numbers, as in seeds = [0, 1].")
        if variant.repair and variant.anchor:
            raise InputError(f"{name}: repair takes no anchor; it anchors on its own data.")
        if variant.ensemble and variant != Variant(ensemble=variant.ensemble):
            raise InputError(f"{name} is an ensemble, which takes no other key.")
        if variant.search and not (variant.train and variant.dev):
            raise InputError(f"{name}: a search needs train, and dev data to choose on.")
        for used in variant.uses:
            if leaked := recipe.origins(used) & set(recipe.tests):
                raise InputError(f"{name} trains or selects on the test set {min(leaked)}.")


def read_recipe(path: str | Path) -> Recipe:
    try:
        table = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, UnicodeError, RecursionError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read the recipe {path}: {error}") from error
    recipe = validated(Recipe, table, str(path))
    _check(recipe)
    return recipe
