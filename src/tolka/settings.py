"""Every setting, declared once. These classes drive the command line, the TOML file and a model's description."""

import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from tolka.errors import TolkaError
from tolka.text.decoding import read_text

Count = Annotated[int, Field(gt=0)]
Size = Annotated[int, Field(ge=0)]
Amount = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["auto", "int8", "float32"]
LengthPenalty = Literal["length", "gnmt", "none"]
COLDEST = 0.00001  # of temperatures
Device = Literal["auto", "cpu", "cuda", "mps"]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def checked(cls, values: Mapping[str, Any], origin: str = "") -> Self:
        """Build from a user's values; a wrong one gets a message that names it."""
        try:
            return cls(**{name.replace("-", "_"): value for name, value in values.items()})
        except ValidationError as error:
            raise TolkaError(origin + first_problem(error)) from None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Those of a function's arguments that are these settings, and that were given."""
        return {name: arguments[name] for name in cls.model_fields if arguments.get(name) is not None}

    @classmethod
    def from_file(cls, path: Path, overrides: Mapping[str, Any]) -> Self:
        try:
            stated = cls.checked(tomllib.loads(read_text(path)), f"{path}: ").given()
        except tomllib.TOMLDecodeError as error:
            raise TolkaError(f"{path} is not valid TOML: {error}.") from None
        return cls.checked(stated | dict(overrides))

    def given(self) -> dict[str, Any]:
        """The settings that were stated, not left to their defaults."""
        return self.model_dump(exclude_unset=True)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"There is no setting '{name}'."
    return f"Setting '{name}': {problem['msg']}." if name else problem["msg"].removeprefix("Value error, ")


class Shape(Settings):
    """What every architecture has."""

    width: Count = 256
    """Units in each layer."""
    encoder_layers: Count = 1
    """Depth of the encoder."""
    decoder_layers: Count = 1
    """Depth of the decoder."""
    tied: bool = True
    """Use the target embeddings as the output layer, and as the source embeddings if the vocabulary is joint."""
    dropout: Share = 0.1
    """Share of units dropped in training."""


class Designed(Shape):
    """What every design has: the user's own class, if it has one. A folder holds the name, and never the code."""

    output_bias: bool = False
    network: str | None = None
    network_class: type | None = Field(None, exclude=True, repr=False)

    def with_network(self, network: type | None) -> Self:
        return self.model_copy(update={"network": network and network.__name__, "network_class": network})

    @property
    def longest(self) -> int:
        """The most tokens on either side."""
        return sys.maxsize


class CustomDesign(Designed):
    """Of a user's own `EncoderDecoder`, which reads what it needs of the shape."""

    family: Literal["custom"] = "custom"
    network: str


class TransformerShape(Shape):
    heads: Count = 4
    """Transformer: attention heads."""
    feed_forward: Count = 512
    """Transformer: units in the feed-forward layers."""
    norm: Literal["pre", "post"] = "pre"
    """Transformer: normalise before each sub-layer, or after it as the paper does."""
    layer_norm: bool = False
    """Transformer: centred norms with learnt gains, in place of bare root-mean-square ones."""
    biases: bool = False
    """Transformer: give the linear layers biases."""
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = "relu"
    """Transformer: the feed-forward activation."""


class TransformerDesign(TransformerShape, Designed):
    """Adds the variations that only imported checkpoints need."""

    family: Literal["transformer"] = "transformer"
    head_size: Count | None = None
    gated: bool = False
    norm_gains: bool = False
    epsilon: Positive = 1e-5
    scale_embeddings: bool = True
    scale_scores: bool = True
    scale_output: bool = False
    positions: Literal["sinusoids", "fairseq", "learnt"] = "sinusoids"  # fairseq's sinusoids have other wavelengths
    position_offset: Size = 0  # the row of the first token's position
    max_positions: Count = 4096  # rows in the table of positions
    embedding_norm: bool = False
    distance_buckets: Size = 0  # T5's learnt bias by distance, which takes the place of `positions`
    max_distance: Count = 128
    alignment_layer: int | None = None

    @property
    def aligns(self) -> bool:
        return True

    @property
    def longest(self) -> int:
        return sys.maxsize if self.distance_buckets else self.max_positions - self.position_offset


class RecurrentShape(Shape):
    cell: Literal["gru", "lstm"] = "lstm"
    """Recurrent: the cell."""
    embedding: Count = 256
    """Recurrent: size of the embeddings."""
    bidirectional: Literal["none", "bottom", "all"] = "none"
    """Recurrent: which encoder layers read in both directions."""
    direction_width: Count | None = None
    """Recurrent: units in each direction of such a layer; half the width unless given."""
    reverse_source: bool = False
    """Recurrent: read the source back to front."""
    context: Literal["first", "every", "both", "none"] = "first"
    """Recurrent: where the source's summary enters the decoder: its first state, every step, or both."""
    bridge: Literal["copy", "tanh"] = "copy"
    """Recurrent: pass the encoder's last states on as they are, or through a tanh layer."""
    attention: Literal["none", "additive", "dot", "general", "concat"] = "none"
    """Recurrent: additive asks with the previous state (Bahdanau); the others with the current one (Luong)."""
    input_feeding: bool = False
    """Recurrent: feed Luong's attentional state into the next step."""
    maxout: Size = 0
    """Recurrent: units in a maxout layer before the output; 0 for none."""
    residual: bool = False
    """Recurrent: residual connections from the third layer up."""


class RecurrentDesign(RecurrentShape, Designed):
    family: Literal["recurrent"] = "recurrent"

    @property
    def aligns(self) -> bool:
        return self.attention != "none"


Design = Annotated[TransformerDesign | RecurrentDesign | CustomDesign, Field(discriminator="family")]


class Optimisation(Settings):
    """How a run learns. The recipe picks whatever the user leaves open."""

    batch_tokens: Count = 2048
    """Tokens in each update, on each process."""
    learning_rate: Positive = 0.005
    """The peak rate."""
    weight_decay: Amount = 0.05
    """Decoupled weight decay."""
    label_smoothing: Share = 0.1
    """Share of each label's probability that is spread over the vocabulary."""
    consistency: Amount = 0.0
    """Run each batch under two dropout masks, and penalise their disagreement with this weight."""
    optimiser: Literal["muon", "adamw"] = "muon"
    """For the weight matrices; embeddings and vectors always use AdamW."""
    accumulate: Count = 1
    """Work through each update in this many parts, to save memory."""
    scheduled_sampling: Literal["none", "linear", "exponential", "sigmoid"] = "none"
    """How the chance of feeding the decoder the true token falls; none is teacher forcing."""
    sampling_floor: Annotated[float, Field(gt=0, lt=0.95)] = 0.75
    """That chance at the end of training."""
    copying: Share = 0.0
    """Share of pairs that each epoch rewrites with generated names, numbers and the like, to teach copying."""
    adapter_rank: Size = 0
    """With --init: tune low-rank adapters of this rank, which need little memory; 0 tunes every weight."""


class Run(Settings):
    """What to train, and for how long."""

    arch: Literal["transformer", "lstm", "cho", "sutskever", "bahdanau", "luong", "gnmt"] = "transformer"
    """The published system to train; transformer unless given."""
    size: Literal["auto", "paper"] = "auto"
    """auto fits the corpus and the budget; paper has the published dimensions."""
    minutes: Positive | None = None
    """Finish in this time, everything included."""
    epochs: Count | None = None
    """Train for this many passes over the corpus."""
    steps: Count | None = None
    """Train for this many updates."""
    tokens: Literal["subword", "word", "char"] = "subword"
    """What text is cut into; subword unless given."""
    vocabulary: Annotated[int, Field(ge=8)] | None = None
    """The most pieces in the joint vocabulary, or words in the source's."""
    target_vocabulary: Annotated[int, Field(ge=8)] | None = None
    """The most words in the target's vocabulary, if it is to differ."""
    seed: Size = 1
    """Fixes the first weights, the order of batches and dropout."""
    safeguards: bool | None = None
    """Have the model split sentences and protect links and numbers; on unless the corpus shows another task."""
    encoder: str = "microsoft/resnet-50"
    """For pictures: a vision model's folder or Hugging Face name; microsoft/resnet-50 unless given."""
    both_ways: bool = False
    """Also learn each direction's opposite, in the same model."""
    patience: Count = 4
    """Stop after this many validations in a row that are clearly worse than the best."""


class Machine(Settings):
    threads: Count | None = None
    """Processor cores to use; all unless given."""
    device: Device = "auto"
    """auto takes a GPU where there is one."""


class Loading(Machine):
    precision: Precision = "auto"
    """auto is int8 on x86 and Arm processors, bfloat16 on a CUDA GPU and float32 elsewhere."""


class TrainSettings(RecurrentShape, TransformerShape, Optimisation, Machine, Run):
    pass


class SearchSettings(Settings):
    beam: Annotated[int, Field(gt=0, le=1000)] = 4
    """Hypotheses kept for each sentence: 4 unless given, and 1 is greedy decoding."""
    n_best: Annotated[int, Field(gt=0, le=1000)] = 1
    """Translations given for each line; the beam widens to match."""
    length_penalty: LengthPenalty = "length"
    """Divide log-probabilities by length ^ alpha, by ((5 + length) / 6) ^ alpha, or not at all."""
    alpha: Annotated[float, Field(ge=0, le=10)] = 1.0
    """Strength of the length penalty."""
    coverage: Amount = 0.0
    """Weight of GNMT's penalty on source words that got little attention."""
    prune: bool = True
    """Give up on hypotheses that are far behind. It applies to the single best translation, without --coverage."""
    sample: bool = False
    """Draw each token at random in place of searching."""
    temperature: float = 1.0
    """For sampling: above 1 is more varied."""
    seed: Size = 1
    """For sampling."""
    batch_size: Count | None = None
    """The most sentences searched together; chosen by their length unless given."""

    @property
    def width(self) -> int:
        """The most hypotheses for one sentence."""
        return self.n_best if self.sample else max(self.beam, self.n_best)

    @property
    def prunes(self) -> bool:
        return self.prune and self.n_best == 1 and not self.coverage

    @model_validator(mode="after")
    def _nothing_ignored(self) -> Self:
        if not self.sample and self.model_fields_set & {"temperature", "seed"}:
            raise ValueError("--temperature and --seed apply only with --sample.")
        if self.temperature < COLDEST:
            raise ValueError(f"--temperature must be {COLDEST:.5f} or more. For the likeliest token, use --beam 1.")
        if self.length_penalty == "none" and "alpha" in self.model_fields_set:
            raise ValueError("--alpha is the strength of a length penalty, and --length-penalty is none.")
        if self.sample and "beam" in self.model_fields_set and self.beam > 1:
            raise ValueError("--sample takes the place of the beam. For several samples, use --n-best.")
        return self


class SearchOptions(TypedDict, total=False):
    """`SearchSettings` as keywords, for a function that only hands them on."""

    beam: int | None
    n_best: int | None
    length_penalty: LengthPenalty | None
    alpha: float | None
    coverage: float | None
    prune: bool | None
    sample: bool | None
    temperature: float | None
    seed: int | None
    batch_size: int | None
