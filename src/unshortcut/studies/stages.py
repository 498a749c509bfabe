"""Running a recipe's stages. Each is stored under a key of all that went into it, and reused."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from unshortcut.backends.table import load
from unshortcut.commands.build.run import build
from unshortcut.commands.repair.run import repair
from unshortcut.commands.routes import routes
from unshortcut.commands.train import train
from unshortcut.data.example import DataSet
from unshortcut.data.options import ReadOptions
from unshortcut.data.outputs import read_outputs
from unshortcut.data.predictions import Prediction
from unshortcut.data.reading import read
from unshortcut.data.splitting import leak_free
from unshortcut.data.writing import write_predictions
from unshortcut.errors import TrainingError, import_extra
from unshortcut.evaluation.results import pool
from unshortcut.evaluation.routing import Routes, SiteRoutes
from unshortcut.models.checkpoint import find_origin
from unshortcut.progress import log
from unshortcut.storage import digest, folder_digest
from unshortcut.studies.recipe import DataStage, Recipe
from unshortcut.studies.voting import vote
from unshortcut.tasks.options import AnswerOptions
from unshortcut.tasks.table import task_of
from unshortcut.version import code_key


@dataclass
class Run:
    model: str
    key: str
    record: dict[str, Any]
    """What `train` or `repair` stored; empty for a model as it came."""
    chosen: dict[str, Any]
    """The settings that a search chose."""


def _model_key(model: str) -> str:
    return folder_digest(Path(model)) if Path(model).is_dir() else digest(find_origin(model))


def _keyed(options: dict[str, Any]) -> dict[str, Any]:
    """With each helping model known by what it holds, as its name may be given to another."""
    helpers = options.keys() & {"model", "teacher"}
    return options | {name: _model_key(options[name]) for name in helpers}


class Stages:
    def __init__(self, recipe: Recipe, data_folder: Path, folder: Path) -> None:
        self.recipe, self.data_folder, self.folder = recipe, data_folder, folder
        self.data, self.run = cache(self._data), cache(self._run)
        self._model_key = cache(_model_key)

    def prepare(self, names: Sequence[str]) -> None:
        """Fail on a missing model or package, or on bad data, before the first training."""
        for name in names:
            variant = self.recipe.variants[name]
            if parents := self.recipe.parents(name):
                self.prepare(parents)
            else:
                self._start(name, 0)
            if variant.search:
                import_extra("optuna", "search")
            for used in (*self.recipe.tests, *variant.uses):
                self.data(used)

    def _data(self, name: str) -> DataSet:
        stage = self.recipe.data[name]
        data = self._rows(name, stage)
        if stage.domain is None:
            return replace(data, name=name)
        rows = (replace(row, meta={**row.meta, "domain": stage.domain}) for row in data.examples)
        return data.having(rows, name)

    def _rows(self, name: str, stage: DataStage) -> DataSet:
        if stage.join:
            return pool(list(map(self.data, stage.join)))
        labelled = self.recipe.needs_labels(name)
        if stage.file:
            source = stage.file if stage.file.startswith("hf:") else self.data_folder / stage.file
            return read(source, ReadOptions(**stage.options), labelled=labelled)
        parent = self.data(stage.source or "")
        path = (
            self.folder
            / f"data-{digest(code_key(), stage.build, _keyed(stage.options), parent)}.jsonl"
        )
        if not path.exists():
            log.info(f"Building {name}.")
            build(stage.build or "", parent, path, **stage.options)
        names = dict(zip(("text", "pair"), parent.fields, strict=False))
        return read(path, ReadOptions(**names), labelled=labelled)

    def _trained(self, name: str, start: Run, seed: int, settings: dict[str, Any]) -> Run:
        variant, tests = self.recipe.variants[name], list(map(self.data, self.recipe.tests))
        options: dict[str, Any] = self.recipe.options_of(name) | settings | {"seed": seed}
        data, dev, anchor = (
            [leak_free(self.data(used), tests) for used in names]
            for names in (variant.train or variant.repair, variant.dev, variant.anchor)
        )
        keyed = sorted(_keyed(options).items())
        key = digest(start.key, bool(variant.train), keyed, data, dev, anchor)
        out = self.folder / f"model-{key}"
        if not out.exists():
            log.info(f"Running {name}, seed {seed}. {settings or ''}".strip())
            if variant.train:
                train(start.model, data, out, dev=dev or None, anchor=anchor or None, **options)
            else:
                repair(start.model, data, out, dev=dev or None, overwrite=True, **options)
        record = json.loads(
            (out / ("training.json" if variant.train else "repair.json")).read_text("utf-8")
        )
        return Run(str(out), key, record, settings)

    def _searched(self, name: str, start: Run) -> dict[str, Any]:
        """The settings of best dev score, found with the first seed."""
        optuna, variant = import_extra("optuna", "search"), self.recipe.variants[name]
        optuna.logging.set_verbosity(optuna.logging.ERROR)

        def dev_score(trial: Any) -> float:
            settings = {
                key: trial.suggest_categorical(key, values)
                for key, values in variant.search.items()
            }
            run = self._trained(name, start, self.recipe.seeds_of(name)[0], settings)
            return float(max(run.record["history"]["dev_scores"].values()))

        search = optuna.create_study(
            direction="maximize", sampler=optuna.samplers.TPESampler(seed=0)
        )
        # A wide grid holds rates that diverge, and one such trial must not end the study.
        search.optimize(dev_score, n_trials=variant.trials, catch=TrainingError)
        if all(trial.value is None for trial in search.trials):
            raise TrainingError(f"Every trial of {name} diverged. Search lower learning rates.")
        return dict(search.best_params)

    def _start(self, name: str, seed: int) -> Run:
        model = self.recipe.variants[name].model or ""
        if model in self.recipe.variants:
            return self.run(model, self._nearest_seed(model, seed))
        return Run(model, digest(code_key(), self._model_key(model)), {}, {})

    def _nearest_seed(self, name: str, seed: int) -> int:
        seeds = self.recipe.seeds_of(name)
        return seed if seed in seeds else seeds[0]

    def _run(self, name: str, seed: int) -> Run:
        variant, start = self.recipe.variants[name], self._start(name, seed)
        if not (variant.train or variant.repair):
            return start
        first = self.recipe.seeds_of(name)[0]
        if variant.search and seed == first:
            return self._trained(name, start, seed, self._searched(name, start))
        return self._trained(
            name, start, seed, self.run(name, first).chosen if variant.search else {}
        )

    def _prediction_options(self, name: str, run: Run) -> dict[str, Any]:
        """Test answers are read off as the dev answers were; a saved model does not record how."""
        trained = self.recipe.options_of(name) | run.chosen
        answers = {f.name: trained[f.name] for f in fields(AnswerOptions) if f.name in trained}
        return answers | self.recipe.variants[name].predict

    def predictions(self, name: str, seed: int) -> dict[str, list[Prediction]]:
        """For each test set."""
        variant, found, model = self.recipe.variants[name], {}, None
        if variant.ensemble:
            members = [self.predictions(m, self._nearest_seed(m, seed)) for m in variant.ensemble]
            return {
                test: vote(self.data(test), [own[test] for own in members])
                for test in self.recipe.tests
            }
        run = self.run(name, seed)
        options = self._prediction_options(name, run)
        for test in map(self.data, self.recipe.tests):
            path = self.folder / f"predictions-{digest(run.key, options, test)}.jsonl"
            if not path.exists():
                model = model or load(run.model, **options)
                model.checked(test)
                write_predictions((p.to_dict() for p in model.predict(test)), path)
            outputs = read_outputs(path, [test], ReadOptions())
            found[test.name] = task_of(test).from_outputs(outputs, test.labels, {})
        return found

    def routes(self, name: str) -> Routes:
        """Of the first seed, as each seed numbers its experts differently."""
        variant, tests = self.recipe.variants[name], list(map(self.data, self.recipe.tests))
        run = self.run(name, self.recipe.seeds_of(name)[0])
        options = self._prediction_options(name, run)
        out = self.folder / f"routes-{digest(run.key, options, variant.routes, tests)}"
        if not out.exists():
            routes(load(run.model, **options), tests, rows=variant.routes, out=out)
        stored = json.loads((out / "routes.json").read_text("utf-8"))
        return Routes(stored["sets"], [SiteRoutes(**site) for site in stored["sites"]])
