"""A study's recipe: TOML, so it holds data and never code."""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar

from unshortcut.errors import InputError

T = TypeVar("T")


@dataclass(kw_only=True)
class DataStage:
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
class Variant:
    model: str | None = None
    """A MODEL, or the name of another variant."""
    train: list[str] = field(default_factory=list)
    repair: list[str] = field(default_factory=list)
    ensemble: list[str] = field(default_factory=list)
    dev: list[str] = field(default_factory=list)
    anchor: list[str] = field(default_factory=list)
    seeds: list[int] = field(default_factory=list)
    search: dict[str, list[Any]] = field(default_factory=dict)
    trials: int = 20
    predict: dict[str, Any] = field(default_factory=dict)
    """Options for prediction."""
    routes: int = 0
    """Show its use of experts, on this many rows of each test set."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def uses(self) -> list[str]:
        return [*self.train, *self.repair, *self.dev, *self.anchor]


@dataclass(kw_only=True)
class Recipe:
    title: str = "Study"
    seeds: list[int] = field(default_factory=lambda: [0])
    baseline: str | None = None
    compare: list[list[str]] = field(default_factory=list)
    """Pairs of variants, whose differences are shown besides those from the baseline."""
    columns: dict[str, list[str]]
    """Each column of the table is the mean over its test sets."""
    average: list[str] = field(default_factory=list)
    """The columns that the mean is taken over. Default: all."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """Options for every variant that trains."""
    data: dict[str, DataStage]
    variants: dict[str, Variant]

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
        return (self.defaults if variant.train else {}) | variant.options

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


def _filled(kind: type[T], table: Any, where: str) -> T:
    """Keys that `kind` does not name are its `options`."""
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table.")
    known = {f.name: str(f.type) for f in fields(kind) if f.name != "options"}  # type: ignore[arg-type]
    own = {key: value for key, value in table.items() if key in known}
    for key, value in own.items():
        wanted = next(
            t
            for t in (list, dict, int, str)
            if known[key].removeprefix("<class '").startswith(t.__name__)
        )
        if not isinstance(value, wanted):
            raise InputError(f"{where}: {key} must be a {wanted.__name__}, not {value!r}.")
    rest = {key: value for key, value in table.items() if key not in known}
    try:
        return kind(**own, **({"options": rest} if kind is not Recipe else rest))
    except TypeError as error:
        raise InputError(f"{where}: {str(error).split('() ')[-1]}.") from error


def check_names(names: Iterable[str | None], known: Sequence[str], where: str) -> None:
    if unknown := [name for name in names if name is not None and name not in known]:
        raise InputError(f"{where} names {unknown[0]!r}, which is none of {list(known)}.")


def _check(recipe: Recipe) -> None:
    data, variants = list(recipe.data), list(recipe.variants)
    check_names(recipe.tests, data, "[columns]")
    check_names(recipe.average, list(recipe.columns), "average")
    check_names([recipe.baseline], variants, "baseline")
    for pair in recipe.compare:
        if not isinstance(pair, list) or len(pair) != 2:
            raise InputError(f'compare has {pair!r}. Write pairs, as in compare = [["a", "b"]].')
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
        if "seed" in variant.options or not all(
            isinstance(n, int) for n in variant.seeds + recipe.seeds
        ):
            raise InputError(f"{name}: give seeds as a list of numbers, as in seeds = [0, 1].")
        if variant.repair and variant.anchor:
            raise InputError(f"{name}: repair takes no anchor; it anchors on its own data.")
        if variant.ensemble and variant != Variant(ensemble=variant.ensemble):
            raise InputError(f"{name} is an ensemble, which takes no other key.")
        if variant.routes < 0 or variant.trials < 1:
            raise InputError(f"{name}: routes and trials must be at least 1.")
        if not all(values and isinstance(values, list) for values in variant.search.values()):
            raise InputError(f"{name}: search lists of values, as in search.epochs = [1, 2].")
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
    recipe = _filled(Recipe, table, str(path))
    recipe.data = {
        name: _filled(DataStage, {"file": own} if isinstance(own, str) else own, f"[data.{name}]")
        for name, own in table["data"].items()
    }
    recipe.variants = {name: _filled(Variant, own, name) for name, own in table["variants"].items()}
    recipe.columns = {
        name: [own] if isinstance(own, str) else own for name, own in table["columns"].items()
    }
    if odd := [name for name, own in recipe.columns.items() if not (own and isinstance(own, list))]:
        raise InputError(f"[columns]: {odd[0]} needs a test set's name, or a list of them.")
    if not (recipe.tests and recipe.variants and recipe.seeds):
        raise InputError(f"{path} needs at least one column, one variant and one seed.")
    _check(recipe)
    return recipe
