import pytest
import tiny
import torch
import transformers
from torch.nn import functional

from unshortcut import InputError, MixtureConfig, add_mixture
from unshortcut.methods.mixture import Mixture
from unshortcut.methods.smoa import balance_loss, mixtures
from unshortcut.models.config import default_experts


def literal(site, x):
    """Equations 1 to 3, one expert at a time."""
    count, width = site.experts, site.width
    logits = x @ site.down[count * width :].T + site.down_bias[count * width :]
    lowest_kept = logits.topk(site.top_k).values[..., -1:]
    gate = logits.masked_fill(logits < lowest_kept, -torch.inf).softmax(-1)
    out = x
    for expert in range(count):
        own = slice(expert * width, (expert + 1) * width)
        hidden = functional.gelu(x @ site.down[own].T + site.down_bias[own])
        out = out + gate[..., expert, None] * (
            hidden @ site.up[own] + site.up[count * width + expert]
        )
    return out


def random_site(**shape):
    torch.manual_seed(0)
    site = Mixture(8, **shape)
    for parameter in site.parameters():
        torch.nn.init.normal_(parameter)
    return site


@pytest.mark.parametrize(
    ("experts", "top_k", "width"), [(3, 2, 4), (5, 2, 24), (4, 4, 1), (7, 3, 5)]
)
def test_two_products_equal_the_literal_sum_in_outputs_and_gradients(experts, top_k, width):
    site, x = (
        random_site(experts=experts, top_k=top_k, width=width),
        torch.randn(3, 5, 8, requires_grad=True),
    )
    ours, theirs = site(x), literal(site, x)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    gradients = (
        torch.autograd.grad(out.sin().sum(), [x, *site.parameters()]) for out in (ours, theirs)
    )
    torch.testing.assert_close(*gradients, atol=5e-3, rtol=1e-3)


def test_the_gate_learns_with_one_expert_kept():
    site = random_site(experts=3, top_k=1, width=2)
    site(torch.randn(2, 4, 8)).sum().backward()
    assert site.down.grad[6:].abs().sum() > 0


def test_routing_by_sequence_gives_all_tokens_one_route():
    site = random_site(experts=4, top_k=2, width=2, per_sequence=True)
    site.keep_routing = True
    site(torch.randn(2, 6, 8))
    assert (site.routing[1] == site.routing[1][:, :1]).all()


def test_roberta_base_with_five_experts_has_the_papers_parameter_count():
    with torch.device("meta"):
        network = transformers.RobertaForSequenceClassification(
            transformers.RobertaConfig(num_labels=3)
        )
        add_mixture(network, MixtureConfig(experts=5))
    assert sum(p.numel() for p in network.parameters() if p.requires_grad) == 4_611_000


def test_default_experts():
    assert [default_experts(m) for m in (1, 2, 3, 4)] == [3, 3, 5, 7]


@pytest.mark.parametrize(("layers", "sites"), [("all", 4), ("top:1", 2), ("0", 2), ("0-1", 4)])
def test_layers_are_chosen(layers, sites):
    assert len(mixtures(add_mixture(tiny.network(), MixtureConfig(layers=layers)))) == sites


def test_padding_changes_neither_gate_weights_nor_the_balancing_loss():
    network = add_mixture(tiny.network(), MixtureConfig(balance=0.01))
    seen = []
    for padding in (0, 7):
        mask = torch.tensor([[1] * 5 + [0] * padding])
        network(input_ids=torch.tensor([[0, 9, 8, 7, 2] + [1] * padding]), attention_mask=mask)
        seen.append(
            [
                balance_loss(network, mask),
                *(s.real_routing(mask)[1] for s in mixtures(network).values()),
            ]
        )
    torch.testing.assert_close(*seen)


def test_another_architecture_is_refused():
    with pytest.raises(InputError, match="do not know the architecture 'fnet'"):
        add_mixture(tiny.network("fnet"))


def test_a_users_own_trainer_trains_only_the_mixture(tmp_path):
    network, words = add_mixture(tiny.network(), MixtureConfig(balance=0.01)), tiny.tokenizer()
    before = {name: tensor.clone() for name, tensor in network.named_parameters()}
    rows = [
        dict(words(row["text"]), label=int(row["label"] == "positive")) for row in tiny.reviews(32)
    ]
    settings = transformers.TrainingArguments(
        tmp_path, num_train_epochs=1, report_to=[], use_cpu=True, save_strategy="no"
    )
    transformers.Trainer(network, settings, train_dataset=rows, processing_class=words).train()
    changed = {
        name for name, tensor in network.named_parameters() if not tensor.equal(before[name])
    }
    assert changed == {name for name in before if ".mixture." in name}
