"""The peers, as `speed.py` runs them in the environment of `peers.txt`.

With defaults: float32, and batches of 32 in file order, padded to the longest. Hand-tuned: rows
sorted by length, bfloat16 where the processor has it, no dropout, a fused optimiser, merged LoRA
weights for prediction, fused graphs, and parallel requests.
"""

import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from turns import Curve, Job, serve

Batch = dict[str, torch.Tensor]
Runner = Callable[[list[Batch]], list[np.ndarray]]
NAMES = ["input_ids", "attention_mask"]
BFLOAT16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
THREADS = torch.get_num_threads()
TUNED_BATCH_TOKENS = 512


def load(library: str, model: str, task: str, labels: list[str], **options: Any) -> Any:
    head = "QuestionAnswering" if task == "qa" else "SequenceClassification"
    network = getattr(transformers, f"AutoModelFor{head}").from_pretrained(
        model, num_labels=len(labels) or 2, **options
    )
    if library == "adapters":
        import adapters

        adapters.init(network)
        narrowing = network.config.hidden_size / 24
        network.add_adapter("a", adapters.DoubleSeqBnConfig(reduction_factor=narrowing))
        network.train_adapter("a")
    elif library == "peft":
        import peft

        kind = "QUESTION_ANS" if task == "qa" else "SEQ_CLS"
        targets = ["q_lin", "v_lin"] if network.config.model_type == "distilbert" else None
        network = peft.get_peft_model(
            network, peft.LoraConfig(task_type=kind, target_modules=targets)
        )
    return network.eval()


def batches(
    tokenizer: Any,
    rows: list[dict[str, Any]],
    task: str,
    by_length: bool,
    tokens: int | None,
    count: int = 32,
) -> Iterator[tuple[list[int], Batch]]:
    """Of `count` rows, or of `tokens` tokens."""
    windows = {"max_length": 384, "stride": 128, "return_overflowing_tokens": True}
    options = windows | {"truncation": "only_second"} if task == "qa" else {"truncation": True}
    ids = tokenizer(*map(list, zip(*(row["texts"] for row in rows), strict=True)), **options)
    ids = ids["input_ids"]
    order = sorted(range(len(ids)), key=lambda i: -len(ids[i]) * by_length)
    while order:
        size = max(1, tokens // len(ids[order[0]])) if tokens else count
        own, order = order[:size], order[size:]
        yield own, dict(tokenizer.pad({"input_ids": [ids[i] for i in own]}, return_tensors="pt"))


def feed(batch: Batch) -> dict[str, np.ndarray]:
    return {name: batch[name].numpy() for name in NAMES}


def write_graph(library: str, network: Any, samples: list[Batch], path: Path) -> None:
    import nncf
    import onnx
    import openvino
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    plain, axes = path.with_name("plain.onnx"), {name: {0: "batch", 1: "tokens"} for name in NAMES}
    options = {"input_names": NAMES, "dynamic_axes": axes, "opset_version": 17, "dynamo": False}
    if not plain.exists():
        torch.onnx.export(network, (samples[0],), plain, **options)
    if library.startswith("onnx"):
        sizes = network.config.num_attention_heads, network.config.hidden_size
        quantize_dynamic(
            optimize_model(str(plain), "bert", *sizes).model if "fused" in library else plain,
            path,
            ["MatMul", "Attention"],
            per_channel=True,
            reduce_range=True,
            extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
        )
        return
    graph = openvino.Core().read_model(plain)
    if library.endswith("int8"):
        calibration, kind = nncf.Dataset(samples, feed), nncf.ModelType.TRANSFORMER
        graph = nncf.quantize(graph, calibration, model_type=kind, subset_size=len(samples))
    openvino.save_model(graph, path, compress_to_fp16=False)


def onnx_runtime(path: Path) -> Runner:
    import onnxruntime

    sessions, slower = [], ["SkipLayerNormFusion"]  # Its kernel loses to the two that it replaces.
    for threads in (THREADS, 1):
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = threads
        sessions.append(onnxruntime.InferenceSession(path, settings, disabled_optimizers=slower))
    pool = ThreadPoolExecutor(THREADS)
    return lambda inputs: list(
        pool.map(lambda batch: sessions[len(inputs) > 1].run(None, feed(batch))[0], inputs)
    )


def open_vino(path: Path) -> Runner:
    import openvino

    alone, together = (
        openvino.Core().compile_model(
            path, "CPU", {"NUM_STREAMS": str(streams), "INFERENCE_NUM_THREADS": str(THREADS)}
        )
        for streams in (1, THREADS)
    )
    queue = openvino.AsyncInferQueue(together, THREADS)
    found: dict[int, np.ndarray] = {}
    queue.set_callback(lambda done, n: found.update({n: done.get_output_tensor(0).data.copy()}))

    def run(inputs: list[Batch]) -> list[np.ndarray]:
        if len(inputs) == 1:
            return [alone(feed(inputs[0]))[0]]
        for number, batch in enumerate(inputs):
            queue.start_async(feed(batch), number)
        queue.wait_all()
        return [found[number] for number in range(len(inputs))]

    return run


def in_torch(network: Any, tuned: bool) -> Runner:
    if tuned and BFLOAT16:
        network.bfloat16()
    return torch.inference_mode()(
        lambda inputs: [network(**batch)[0].float().numpy() for batch in inputs]
    )


def predicting(
    library: str, tuned: bool, model: str, task: str, labels: list[str], folder: str
) -> Job:
    """The job gives a classifier's logits. For QA it stops at them, which spares the peers the decoding."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    tokens = TUNED_BATCH_TOKENS if tuned else None
    is_onnx = library.startswith("onnx")
    path = Path(folder) / (library + (".onnx" if is_onnx else ".xml"))

    def prepare(rows: list[dict[str, Any]]) -> str:
        samples = [batch for _, batch in batches(tokenizer, rows, task, tuned, tokens)]
        network = load(library, model, task, labels, attn_implementation="eager")
        write_graph(library, network, samples, path)
        return "prepared"

    if is_onnx or library.startswith("openvino"):
        if not path.exists():
            return prepare
        run = onnx_runtime(path) if is_onnx else open_vino(path)
    else:
        network = load(library, model, task, labels)
        run = in_torch(
            network.merge_and_unload() if library == "peft" and tuned else network, tuned
        )

    def job(rows: list[dict[str, Any]]) -> list[list[float]] | None:
        numbers, inputs = zip(*batches(tokenizer, rows, task, tuned, tokens), strict=True)
        logits = run(list(inputs))
        if task == "qa":
            return None
        return np.concatenate(logits)[np.argsort(np.concatenate(numbers))].tolist()

    return job


def training(
    library: str,
    tuned: bool,
    model: str,
    task: str,
    labels: list[str],
    epochs: int = 1,
    batch_size: int = 32,
    learning_rate: float = 1e-4,
    eval_every: int | None = None,
) -> Job:
    """The job trains on the rows not marked `dev`, and returns its `Curve` on the others."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    torch.manual_seed(0)
    options = {"attn_implementation": "eager"} if tuned and BFLOAT16 else {}
    network = load(library, model, task, labels, **options).train(not tuned)
    weights = [weight for weight in network.parameters() if weight.requires_grad]

    def labelled(rows: list[dict[str, Any]]) -> list[Batch]:
        return [
            batch | {"labels": torch.tensor([labels.index(rows[i]["label"]) for i in own])}
            for own, batch in batches(tokenizer, rows, task, tuned, None, batch_size)
        ]

    @torch.inference_mode()
    def accuracy(dev: list[Batch]) -> float:
        network.eval()
        right = torch.cat([network(**batch).logits.argmax(-1) == batch["labels"] for batch in dev])
        network.train(not tuned)
        return 100 * right.float().mean().item()

    def job(rows: list[dict[str, Any]]) -> list[tuple[float, float]]:
        curve, dev = Curve(), [row for row in rows if "dev" in row]
        epoch, draw = labelled([row for row in rows if "dev" not in row]), random.Random(0)
        steps = [batch for _ in range(epochs) for batch in draw.sample(epoch, len(epoch))]
        optimizer = torch.optim.AdamW(weights, learning_rate, weight_decay=0, fused=tuned)
        schedule = transformers.get_linear_schedule_with_warmup(
            optimizer, int(0.06 * len(steps)), len(steps)
        )
        for step, batch in enumerate(steps, 1):
            with torch.autocast("cpu", torch.bfloat16, enabled=tuned and BFLOAT16):
                loss = network(**batch).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            if eval_every and step % eval_every == 0:
                curve.add(lambda: accuracy(labelled(dev)))
        return curve.points

    return job


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    serve(lambda job, **settings: {"predict": predicting, "train": training}[job](**settings))
