import json
import shutil

import pytest
import tiny

import unshortcut
from unshortcut import InputError
from unshortcut.errors import TrainingError
from unshortcut.studies.curves import charts, dev_curve, loss_curve

RECIPE = """
seeds = [0, 1]
baseline = "base"
compare = [["base", "full"]]
columns = {{ Plain = "test", Noisy = ["typos", "test"] }}
defaults = {{ epochs = 8, learning_rate = 3e-3 }}
[data]
rows = "rows.jsonl"
test = "test.jsonl"
fit = {{ build = "split", source = "rows" }}
dev = {{ build = "split", source = "rows", side = "dev" }}
typos = {{ build = "typo", source = "test" }}
[variants]
base = {{ model = "{model}" }}
full = {{ model = "base", train = ["fit"], method = "full" }}
vote = {{ ensemble = ["base", "full", "tuned"] }}
[variants.tuned]
model = "base"
train = ["fit"]
dev = ["dev"]
method = "full"
seeds = [0]
trials = 4
search.learning_rate = [1e-9, 3e-3]
"""


@pytest.fixture
def run(untrained, tmp_path):
    tiny.jsonl(tmp_path / "rows.jsonl", tiny.reviews(500))
    tiny.jsonl(tmp_path / "test.jsonl", tiny.reviews(100, seed=1))

    def study(old="", new="", **options):
        (tmp_path / "r.toml").write_text(RECIPE.format(model=untrained).replace(old, new))
        return unshortcut.study(tmp_path / "r.toml", tmp_path, tmp_path / "out", **options)

    return study


def test_a_study_tabulates_searches_votes_and_reuses(run, tmp_path, untrained):
    result = run()
    base, full, vote, tuned = result.rows
    assert result.comparisons["base against full"]["accuracy"]["Mean"].high == pytest.approx(
        -full.differences["accuracy"]["Mean"].low
    )
    assert base.scores["accuracy"]["Plain"].value == pytest.approx(
        unshortcut.evaluate(untrained, tmp_path / "test.jsonl").overall.metrics["accuracy"]
    )
    assert (
        full.seeds == [0, 1]
        and full.differences["accuracy"]["Mean"].low > 10
        and full.trainable_parameters
    )
    assert tuned.chosen == {"learning_rate": 3e-3} and vote.scores["accuracy"]["Plain"].value > 80
    assert tuned.dev_curve[0] is None and tuned.dev_curve[-1] > 80 and not full.dev_curve
    assert "Dev score, by" in (tmp_path / "out" / "report.html").read_text()
    assert "| full |" in (tmp_path / "out" / "study.md").read_text()

    def models():
        return {
            path: path.stat().st_mtime_ns for path in (tmp_path / "out" / "stages").glob("model-*")
        }

    before = models()
    run()
    assert models() == before
    tiny.jsonl(tmp_path / "rows.jsonl", tiny.reviews(90, seed=5))
    run(only=["full"])
    assert len(models()) == len(before) + 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('train = ["fit"], method', 'train = ["typos"], method', "selects on the test set"),
        ('dev = ["dev"]', "", "a search needs"),
        ("epochs", "epoch", "Unknown options"),
        ("rows.jsonl", "gone.jsonl", "is not a file"),
        ('"base", "full"', '"base", "fool"', "names 'fool'"),
        ('full = { model = "base"', 'full = { model = "full"', "in a circle"),
        ("seeds = [0, 1]", "seeds = 3", "seeds is 3"),
        ('[["base", "full"]]', '["base", "full"]', "compare.0 is"),
        ('"tuned"] }', '"tuned"], routes = 9 }', "takes no other key"),
        ('"full" }', '"full", routes = 9 }', "no learned gate"),
        ('"full" }', '"full", gate = "mlp" }', "needs --method experts"),
        ('"full" }', '"full", pooled = "maybe" }', "valid boolean"),
        ("epochs = 8", "epochs = 1.5", "valid integer"),
        ("[1e-9, 3e-3]", "3e-3", "search.learning_rate is"),
        ("[1e-9, 3e-3]", "[]", "search.learning_rate is"),
        ("trials = 4", "trials = 0", "greater than 0"),
        ('Plain = "test"', "Plain = 3", "columns.Plain is"),
        ('Plain = "test"', "Plain = []", "columns.Plain is"),
        ("[data]", "[data", "Cannot read the recipe"),
    ],
)
def test_a_bad_recipe_is_refused_before_any_work(old, new, message, run, tmp_path):
    with pytest.raises(InputError, match=message):
        run(old, new)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("steps", ["epochs = 8", "epochs = 8, eval_every = 1"])
def test_a_search_outlives_a_trial_that_diverges(steps, run):
    def searched(rates):
        grid = f"search.learning_rate = {rates}\n" + steps.replace(", ", "\n")
        return run("search.learning_rate = [1e-9, 3e-3]", grid, only=["tuned"]).rows[-1].chosen

    assert searched("[1e12, 3e-3]") == {"learning_rate": 3e-3}
    with pytest.raises(TrainingError, match="Every trial of tuned diverged"):
        searched("[1e12]")


def test_curves_share_one_axis_and_each_line_has_its_own_colour():
    assert loss_curve([4.0, 2.0]) == [4.0] * 10 + [2.0] * 10
    assert loss_curve(list(range(40)))[:2] == [0.5, 2.5]
    assert dev_curve({"20": 50.0, "40": 60.0}, 40) == [None] * 9 + list(range(50, 61))
    drawn = charts("Loss", {"untrained": [], **{str(n): [1.0] for n in range(8)}})
    assert [list(chart.series) for chart in drawn] == [list("012345"), list("67")]


def test_a_study_shows_and_keeps_a_variants_routes(run, tmp_path):
    def routes():
        mixture = "epochs = 1, seeds = [0], routes = 20 }"
        return run('method = "full" }', mixture, only=["full"]).rows[-1].routes

    found = routes()
    (model,) = (tmp_path / "out" / "stages").glob("model-*")
    direct = unshortcut.routes(model, tmp_path / "test.jsonl", rows=20)
    assert found.sets == ["test", "typos"]
    assert [s.usage["test"] for s in found.sites] == [s.usage["test"] for s in direct.sites]
    assert "Pearson's r" in (tmp_path / "out" / "study.md").read_text()
    (model / "weights.safetensors").unlink()
    assert routes() == found


def test_a_late_variants_fault_shows_before_any_training(run, tmp_path):
    with pytest.raises(InputError, match="not a model folder"):
        run('tuned]\nmodel = "base"', 'tuned]\nmodel = "./gone"')
    assert not list((tmp_path / "out" / "stages").glob("model-*"))


def study_of(text, folder):
    (folder / "r.toml").write_text('columns.T = "test"\ndata.test = "test.jsonl"\n' + text)
    return unshortcut.study(folder / "r.toml", folder, folder / "out")


def test_a_stage_is_built_again_when_its_teacher_changes(sentiment, untrained, tmp_path):
    tiny.jsonl(tmp_path / "test.jsonl", tiny.reviews(60))
    scores = []
    for teacher in (untrained, sentiment):
        shutil.rmtree(tmp_path / "teacher", ignore_errors=True)
        shutil.copytree(teacher, tmp_path / "teacher")
        text = f"""columns.R = "taught"
            data.taught = {{ build = "sample", source = "test", filter = true, teacher = "{tmp_path}/teacher" }}
            variants.a.model = '{sentiment}'"""
        scores.append(study_of(text, tmp_path).rows[0].scores["accuracy"]["R"].value)
    assert scores[0] < scores[1] == 100


def test_an_anchor_needs_no_labels(sentiment, tmp_path):
    tiny.jsonl(tmp_path / "test.jsonl", tiny.reviews(20))
    tiny.jsonl(tmp_path / "rows.jsonl", tiny.reviews(20, seed=1))
    tiny.jsonl(tmp_path / "log.jsonl", [{"text": f"message {n}"} for n in range(20)])
    text = f"""data.rows = "rows.jsonl"
        data.log = "log.jsonl"
        data.some = {{ build = "sample", source = "log", rows = 9 }}
        variants.a = {{ model = "{sentiment}", train = ["rows"], anchor = ["some"], epochs = 1.0 }}"""
    study_of(text, tmp_path)
    (record,) = tmp_path.glob("out/stages/model-*/training.json")
    assert json.loads(record.read_text())["rows"]["some (anchor)"] == 9


def test_a_variants_decoding_holds_for_its_test_answers(reader, tmp_path):
    tiny.jsonl(tmp_path / "test.jsonl", tiny.questions(10))
    tiny.jsonl(tmp_path / "rows.jsonl", tiny.questions(10, seed=1))
    text = f"""data.rows = "rows.jsonl"
        defaults.answers = 2
        variants.a = {{ model = "{reader}", train = ["rows"], epochs = 1 }}"""
    study_of(text, tmp_path)
    (found,) = tmp_path.glob("out/stages/predictions-*")
    assert len(json.loads(found.read_text().splitlines()[0])["candidates"]) == 2
