import random
import re
import textwrap
from datetime import timedelta

import pytest
import srt
import webvtt
from documents.stand_ins import backwards, hostile, saying, stand_in, upper

from tolka.errors import TolkaError

SRT = """1
00:00:01,000 --> 00:00:02,000 X1:10 X2:20
{\\an8}<i>We sail at
dawn</i> with <font color="red">Tom</font>.

2
00:00:03,000 --> 00:00:04,000

7
00:00:05,000 --> 00:00:06,000
- Why not
- Because

8
00:00:07,000 --> 00:00:08,000
This sentence runs

9
00:00:08,000 --> 00:00:09,000
over two cues.
"""
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: red }

NOTE a comment
on two lines

intro
00:01.000 --> 00:02.000 align:start line:10%
<v Ann Lee>Fish &amp; <c.loud>chips</c> <00:01.500>now

00:03.000 --> 00:04.000
Bye.
"""


def test_srt_is_translated_by_sentence(translated):
    translate = stand_in(str.upper)
    result = translated(".srt", SRT, translate)
    assert result == SRT.upper().replace("AN8", "an8").replace("I>", "i>").replace("FONT", "font").replace(
        'COLOR="RED"', 'color="red"'
    )
    assert [texts for texts, _ in translate.calls] == [
        ["Why not", "Because", "This sentence runs over two cues."],
        ["We sail at dawn with Tom."],
    ]


def test_vtt_keeps_all_but_the_text(translated):
    expected = VTT.replace("Fish", "FISH").replace("chips", "CHIPS").replace("now", "NOW").replace("Bye", "BYE")
    assert translated(".vtt", VTT, upper) == expected


@pytest.mark.parametrize("translate", [hostile, saying("kurz"), saying("ganz kurz")])
def test_cues_survive_any_output(translated, translate):
    cues = list(srt.parse(translated(".srt", SRT, translate)))
    assert [(cue.index, cue.start) for cue in cues] == [(cue.index, cue.start) for cue in srt.parse(SRT)]
    assert not any("<script" in cue.content or "\n\n" in cue.content for cue in cues)
    result = translated(".vtt", VTT, translate)
    assert [cue.start for cue in webvtt.from_string(result)] == ["00:00:01.000", "00:00:03.000"]
    assert result.count("<") == VTT.count("<")


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_encodings_and_line_ends(translated, encoding, line_end):
    result = translated(".SRT", SRT.replace("\n", line_end).encode(encoding), upper)
    assert result == translated(".srt", SRT, upper).replace("\n", line_end).encode("utf-8-sig")


@pytest.mark.parametrize(
    ("suffix", "text", "line"),
    [
        (".srt", "\nplain words", 2),
        (".srt", SRT.replace("05,000 -->", "05,000 ->"), 9),
        (".srt", SRT + "1" * 200, 21),
        (".vtt", SRT, 1),
        (".vtt", VTT.replace("00:03.000", "soon"), 14),
        (".vtt", VTT + "\nstray text\n", 17),
    ],
)
def test_damage_is_refused_with_its_line(translated, suffix, text, line):
    with pytest.raises(TolkaError, match=f"in{suffix}: line {line}:"):
        translated(suffix, text, upper)


def cues(*texts, pause=0):
    starts = [timedelta(seconds=number * (2 + pause)) for number in range(len(texts))]
    made = [
        srt.Subtitle(1, start, start + timedelta(seconds=2), text) for start, text in zip(starts, texts, strict=True)
    ]
    return srt.compose(made)


def lines(subtitles):
    return [cue.content.split("\n") for cue in srt.parse(subtitles)]


@pytest.mark.parametrize(("pause", "expected"), [(1, [["d c"], ["b a"]]), (60, [["b a"], ["d c"]])])
def test_no_word_crosses_a_long_pause(translated, pause, expected):
    assert lines(translated(".srt", cues("a b", "c d", pause=pause), backwards)) == expected
    vtt = f"WEBVTT\n\n59:57.000 --> 59:59.000\na b\n\n01:00:{pause - 1:02}.000 --> 01:02:00.000\nc d\n"
    assert [[cue.text] for cue in webvtt.from_string(translated(".vtt", vtt, backwards))] == expected


@pytest.mark.parametrize("line_end", ["\\N", "\\n", "<br>"])
def test_a_forced_line_end_stays_and_does_not_split_its_sentence(translated, line_end):
    assert lines(translated(".srt", cues(f"a b{line_end}c d"), backwards)) == [[f"d c{line_end}b a"]]


def test_long_translations_take_as_few_lines_as_fit(translated):
    rng = random.Random(0)
    for _ in range(30):
        words = ["x" * rng.randint(1, 12) for _ in range(rng.randint(1, 20))]
        for source, lead in [("One line", ""), ("- <i>Two\nlines</i>", "- ")]:
            (result,) = lines(re.sub("</?i>", "", translated(".srt", cues(source), saying(" ".join(words)))))
            assert " ".join(result) == lead + " ".join(words)
            assert max(map(len, result)) <= 42
            assert len(result) <= max(len(textwrap.wrap(" ".join(result), 42)), source.count("\n") + 1)


def test_lines_are_even_and_ideographs_count_double(translated):
    assert lines(translated(".srt", cues("a"), saying("word " * 9 + "last"))) == [
        ["word word word word word", "word word word word last"]
    ]
    assert lines(translated(".srt", cues("a"), saying("字" * 15 + "、" + "字" * 14))) == [["字" * 15 + "、", "字" * 14]]


def test_a_file_with_shorter_lines_keeps_to_them(translated):
    result = lines(translated(".srt", cues(*["Two short\nlines."] * 20), saying("seven " * 12 + "words")))
    assert max(len(line) for cue in result for line in cue) <= 32
