"""Tiny random checkpoints of Hugging Face's architectures, as transformers itself saves them."""

import functools
import io
import json

import sentencepiece
import tokenizers
import torch
import transformers

from tolka.corpus.phrasebook import phrasebook
from tolka.text.vocabulary import pieces_of

BASQUE, ENGLISH = zip(*phrasebook(300)[0], strict=True)
BART_SIZES = {"d_model": 32, "max_position_embeddings": 128} | {
    f"{stack}_{name}": size
    for stack in ("encoder", "decoder")
    for name, size in [("layers", 2), ("attention_heads", 2), ("ffn_dim", 48)]
}
T5_SIZES = {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 2, "num_decoder_layers": 1, "num_heads": 2}
NLLB_LANGUAGES = ["deu_Latn", "eng_Latn", "eus_Latn", "quy_Latn", "srp_Cyrl", "zho_Hans", "zho_Hant"]


@functools.cache
def spm(lines=BASQUE + ENGLISH, vocab_size=100, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=model,
        vocab_size=vocab_size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def saved(model, folder):
    """With weights large enough that every part shows in the logits."""
    torch.manual_seed(0)
    with torch.no_grad():
        for name, weight in model.state_dict().items():
            if "embed_positions" not in name or model.config.model_type != "marian":
                weight.copy_(weight.mean().round() + 0.15 * torch.randn_like(weight))
    model.save_pretrained(folder)
    return model.eval()


def _write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def _numbered(pieces):
    return {piece: index for index, piece in enumerate(pieces)}


def save_marian(folder, separate=False, tags=(), languages=("eus", "eng"), **changes):
    cutters = [spm(lines, 60, bos_id=-1) for lines in (BASQUE, ENGLISH)]
    pieces = [set(pieces_of(cutter)) for cutter in cutters]
    listings = [[*sorted(side if separate else pieces[0] | pieces[1]), *tags, "<pad>"] for side in pieces]
    stated = {"source_lang": languages[0], "target_lang": languages[1], "separate_vocabs": separate}
    files = {"source.spm": cutters[0], "target.spm": cutters[1], "tokenizer_config.json": stated}
    files |= dict(zip(["vocab.json", "target_vocab.json"], map(_numbered, listings[: 1 + separate]), strict=False))
    _write(folder, files)
    pad = len(listings[1]) - 1
    settings = {"activation_function": "swish", "scale_embedding": True} | changes
    config = transformers.MarianConfig(
        vocab_size=len(listings[0]),
        decoder_vocab_size=pad + 1,
        share_encoder_decoder_embeddings=not separate,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=listings[1].index("</s>"),
        forced_eos_token_id=None,
        **BART_SIZES,
        **settings,
    )
    return saved(transformers.MarianMTModel(config), folder), transformers.MarianTokenizer.from_pretrained(folder)


def _m2m100_network(folder, tokenizer, spare):
    config = transformers.M2M100Config(vocab_size=max(tokenizer.get_vocab().values()) + 1 + spare, **BART_SIZES)
    return saved(transformers.M2M100ForConditionalGeneration(config), folder), tokenizer


def save_nllb(folder, cutter=None, languages=NLLB_LANGUAGES):
    stated = {"tokenizer_class": "NllbTokenizer", "additional_special_tokens": languages}
    added = [*languages, "<mask>"]
    cutter = cutter or spm(model_type="bpe")
    first = len(pieces_of(cutter)) + 1
    stated["added_tokens_decoder"] = {
        index: {"content": tag, "special": True} for index, tag in enumerate(added, first)
    }
    _write(folder, {"sentencepiece.bpe.model": cutter, "tokenizer_config.json": stated})
    return _m2m100_network(folder, transformers.NllbTokenizer.from_pretrained(folder), 2)


def save_m2m100(folder):
    cutter = spm(model_type="bpe")
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces_of(cutter)[3:])]
    _write(folder, {"sentencepiece.bpe.model": cutter, "vocab.json": _numbered(pieces)})
    tokenizer = transformers.M2M100Tokenizer(str(folder / "vocab.json"), str(folder / "sentencepiece.bpe.model"))
    tokenizer.save_pretrained(folder)
    return _m2m100_network(folder, tokenizer, 108)


def save_mbart(folder, cutter=None):
    _write(folder, {"sentencepiece.bpe.model": cutter or spm()})
    tokenizer = transformers.MBart50Tokenizer.from_pretrained(folder)
    settings = {"scale_embedding": True, "activation_function": "relu", "tokenizer_class": "MBart50Tokenizer"}
    config = transformers.MBartConfig(
        vocab_size=len(tokenizer), decoder_start_token_id=2, forced_eos_token_id=None, **BART_SIZES, **settings
    )
    return saved(transformers.MBartForConditionalGeneration(config), folder), tokenizer


def save_bart(folder):
    folder.mkdir(exist_ok=True)
    learnt = tokenizers.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learnt.train_from_iterator(BASQUE + ENGLISH, 320, special_tokens=special, show_progress=False)
    learnt.save_model(str(folder))
    tokenizer = transformers.RobertaTokenizer.from_pretrained(folder)
    config = transformers.BartConfig(vocab_size=len(tokenizer), forced_eos_token_id=None, **BART_SIZES)
    return saved(transformers.BartForConditionalGeneration(config), folder), tokenizer


def save_t5(folder, kind="T5", cutter=None, untied=False, **settings):
    _write(folder, {"spiece.model": cutter or spm(pad_id=0, eos_id=1, unk_id=2, bos_id=-1)})
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder, extra_ids=0 if cutter else 4)
    settings = {"decoder_start_token_id": 0} | settings
    config = getattr(transformers, f"{kind}Config")(vocab_size=len(tokenizer) + 3, **T5_SIZES, **settings)
    model = getattr(transformers, f"{kind}ForConditionalGeneration")(config)
    if untied:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    return saved(model, folder), tokenizer


def save_mt5(folder):
    return save_t5(folder, "MT5", untied=True)


def save_madlad(folder):
    """Its special pieces are in another order, and it spells in bytes what it has no piece for."""
    tags = "<2de>,<2en>,<2eu>,<2zh>,<2zh_Hant>,<2translate>"
    order = {"unk_id": 0, "bos_id": 1, "eos_id": 2}
    cutter = spm(vocab_size=360, byte_fallback=True, user_defined_symbols=tags, **order)
    settings = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "pad_token_id": 1, "eos_token_id": 2}
    return save_t5(folder, cutter=cutter, untied=True, **settings)
