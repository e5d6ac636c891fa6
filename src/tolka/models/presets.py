"""The published systems as settings, and the rules for which settings go together."""

from typing import Any

from tolka.errors import TolkaError
from tolka.models.base import Network, Sizes
from tolka.models.custom import EncoderDecoder
from tolka.models.layers.attention import Attention
from tolka.models.recurrent import FIRST_RESIDUAL, Recurrent
from tolka.models.transformer import Transformer
from tolka.settings import CustomDesign, Design, RecurrentDesign, RecurrentShape, TransformerDesign, TransformerShape


def _depth(layers: int) -> dict[str, Any]:
    return {"encoder_layers": layers, "decoder_layers": layers}


# What makes each system itself, at a size that suits a laptop.
LAPTOP: dict[str, dict[str, Any]] = {
    "transformer": {
        "width": 128,
        "feed_forward": 384,
        "heads": 4,
        "encoder_layers": 3,
        "decoder_layers": 4,
        "norm": "post",
    },
    "lstm": {"cell": "lstm", "width": 384, "embedding": 192},
    "cho": {"cell": "gru", "width": 384, "embedding": 192, "context": "both", "bridge": "tanh", "maxout": 192},
    "sutskever": {"cell": "lstm", "width": 256, "embedding": 192, "reverse_source": True, **_depth(2)},
    "bahdanau": {
        "cell": "gru",
        "width": 256,
        "embedding": 192,
        "bidirectional": "all",
        "bridge": "tanh",
        "attention": "additive",
        "maxout": 192,
    },
    "luong": {
        "cell": "lstm",
        "width": 192,
        "embedding": 192,
        "reverse_source": True,
        "attention": "general",
        "input_feeding": True,
        **_depth(2),
    },
    "gnmt": {
        "cell": "lstm",
        "width": 128,
        "embedding": 128,
        "bidirectional": "bottom",
        "context": "none",
        "attention": "additive",
        "residual": True,
        **_depth(3),
    },
}

# The published dimensions. `lstm` is a textbook model with no paper, so it has none.
PAPER: dict[str, dict[str, Any]] = {
    "transformer": {
        "width": 512,
        "feed_forward": 2048,
        "heads": 8,
        "norm": "post",
        "layer_norm": True,
        "biases": True,
        **_depth(6),
        "vocabulary": 37_000,
    },
    "cho": {"width": 1000, "embedding": 100, "maxout": 500, "tied": False, "tokens": "word", "vocabulary": 15_000},
    "sutskever": {
        "width": 1000,
        "embedding": 1000,
        "tied": False,
        **_depth(4),
        "tokens": "word",
        "vocabulary": 160_000,
        "target_vocabulary": 80_000,
    },
    "bahdanau": {
        "width": 1000,
        "direction_width": 1000,
        "embedding": 620,
        "maxout": 500,
        "tied": False,
        "tokens": "word",
        "vocabulary": 30_000,
    },
    "luong": {"width": 1000, "embedding": 1000, "tied": False, **_depth(4), "tokens": "word", "vocabulary": 50_000},
    "gnmt": {
        "width": 1024,
        "direction_width": 1024,
        "embedding": 1024,
        "tied": False,
        **_depth(8),
        "vocabulary": 32_000,
    },
}

PARTS = TransformerShape.model_fields.keys() | RecurrentShape.model_fields.keys()
CUSTOM = "custom"  # stands in for the arch of a user's `EncoderDecoder`
FAMILIES: dict[str, Any] = {"transformer": Transformer, "recurrent": Recurrent, CUSTOM: EncoderDecoder}


def preset(arch: str, size: str) -> dict[str, Any]:
    if arch == CUSTOM:
        return {"width": 128}
    if size == "paper" and arch not in PAPER:
        raise TolkaError(
            f"--arch {arch} has no paper, so no --size paper. The published deep LSTM is --arch sutskever."
        )
    return LAPTOP[arch] | (PAPER[arch] if size == "paper" else {})


def design_for(arch: str, settings: dict[str, Any]) -> Design:
    """The design that these settings describe, or the reason why they describe none. `network` is a user's class."""
    kinds: dict[str, type[Design]] = {"transformer": TransformerDesign, CUSTOM: CustomDesign}
    kind, network = kinds.get(arch, RecurrentDesign), settings.get("network")
    parts = {name: value for name, value in settings.items() if name in PARTS}
    if foreign := sorted(parts.keys() - kind.model_fields.keys()):
        if network and arch == CUSTOM:
            raise TolkaError(f"'{foreign[0]}' is a part of the presets. Set it in {network.__name__} itself.")
        raise TolkaError(f"--{foreign[0].replace('_', '-')} is not a part of --arch {arch}. Leave it out.")
    design = kind.checked(parts | ({"network": network.__name__, "network_class": network} if network else {}))
    if network and family_of(network) != design.family:
        fitting = "arch='transformer'" if arch != "transformer" else "a recurrent arch, such as arch='luong'"
        raise TolkaError(f"{design.network} is not built on the network of arch='{arch}'. Give {fitting}.")
    for broken, reason in _rules(design):
        if broken:
            raise TolkaError(reason)
    return design


def family_of(network: object) -> str:
    """Of a user's class."""
    for family, base in FAMILIES.items():
        if isinstance(network, type) and issubclass(network, base):
            return family
    given = network.__name__ if isinstance(network, type) else f"an instance of {type(network).__name__}"
    raise TolkaError(f"network= takes a subclass of tolka's EncoderDecoder, Recurrent or Transformer, not {given}.")


def _rules(d: Design) -> list[tuple[bool, str]]:
    if isinstance(d, CustomDesign):
        return []
    if isinstance(d, TransformerDesign):
        return [
            (d.width % d.heads != 0, f"--width {d.width} cannot be shared among --heads {d.heads}. Pick a multiple.")
        ]
    both_ways = 2 * (d.direction_width or d.width // 2)
    widths = [
        both_ways if d.bidirectional == "all" or (d.bidirectional == "bottom" and not i) else d.width
        for i in range(d.encoder_layers)
    ]
    attends, copies = d.attention != "none", d.bridge == "copy" and d.context in ("first", "both")
    has_own_attention = getattr(d.network_class, "attention_class", Attention) is not Attention
    return [
        (
            has_own_attention and not attends,
            f"{d.network} has an attention_class, and this arch has no attention. Give bahdanau, luong or gnmt.",
        ),
        (both_ways == 0 and d.bidirectional != "none", "Two directions need a --width of 2 or more."),
        (
            d.direction_width is not None and d.bidirectional == "none",
            "--direction-width needs a --bidirectional encoder.",
        ),
        (
            not attends and d.context == "none",
            "With --attention none and --context none the decoder never sees the source. Turn one on.",
        ),
        (
            attends and d.context in ("every", "both"),
            "Attention already gives a context at every step. Use --context first or none.",
        ),
        (
            d.bridge == "tanh" and d.context == "none",
            "--bridge tanh has nothing to carry with --context none. Use --bridge copy.",
        ),
        (
            d.input_feeding and d.attention in ("none", "additive"),
            "Input feeding passes on the state of dot, general or concat attention. Use one, or --no-input-feeding.",
        ),
        (
            d.attention == "dot" and widths[-1] != d.width,
            "Dot attention needs an encoder as wide as the decoder. Use --attention general.",
        ),
        (
            d.residual and max(d.encoder_layers, d.decoder_layers) <= FIRST_RESIDUAL,
            "Residual connections start at the third layer. Add layers, or use --no-residual.",
        ),
        (
            copies and widths[-d.decoder_layers :] != [d.width] * d.decoder_layers,
            "Each decoder layer copies the state of an encoder layer of its width, and there are too few. "
            "Use --bridge tanh.",
        ),
    ]


def build(design: Design, sizes: Sizes) -> Network:
    """A network whose weights are yet to be drawn or loaded."""
    if design.network and not design.network_class:
        raise TolkaError(f"This model needs its class. Give network={design.network}.")
    network = (design.network_class or FAMILIES[design.family])(design, sizes)
    if isinstance(network, EncoderDecoder):
        network.materialise()
    return network
