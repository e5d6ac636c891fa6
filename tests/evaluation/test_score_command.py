import math


def test_every_row_gets_a_line_in_order(cli, demo_model, tmp_path):
    good = ["Anek ogia saltzen du.\tAne sells bread.", "Anek ogia saltzen du.\tWe love the dogs."]
    rows = ["eu\ten", good[0], "", "Kaixo.\t", "Stray\ttab\there", "bat " * 3000 + "\tone", good[1]]
    (tmp_path / "a.tsv").write_text("\n".join(rows))
    (tmp_path / "b.tsv").write_text("\n".join(good))
    status, out, error = cli("score", demo_model, tmp_path / "a.tsv", "--from", "Basque", "--threads", 1)
    first, last = cli("score", demo_model, tmp_path / "b.tsv", "--threads", 1)[1].split()
    assert (status, out.split()) == (0, [first, "nan", "nan", "nan", "nan", last])
    assert "4 (the first is" in error and "a.tsv, line 3" in error


def test_a_blank_hypothesis_is_ranked_last(cli, demo_model, tmp_path):
    (tmp_path / "source").write_text("Anek ogia saltzen du.\n")
    (tmp_path / "list").write_text("0 |||  ||| f= 0 ||| 0\n0 ||| Ane sells bread. ||| f= -9 ||| -9\n")
    out = cli("rescore", demo_model, tmp_path / "source", tmp_path / "list", "--threads", 1)[1]
    best, worst = (line.split(" ||| ") for line in out.splitlines())
    assert (best[1], float(worst[3])) == ("Ane sells bread.", -math.inf)
