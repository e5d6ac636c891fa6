"""The kernels of a search's step: merging the rows' offers, and moving the chosen hypotheses on."""

from typing import NamedTuple

import numpy as np

from tolka.backends.cpu.kernel import inlined, kernel
from tolka.search.loops import LONGEST_PHRASE

LENGTH, LIVE, CHOSEN, FINISHED, FINISHED_NODES, NODES, ROWS_SO_FAR = range(7)  # places in `counts`


class Ledger(NamedTuple):
    """The whole state of a search. A node is one token that was chosen, and a path lists a hypothesis's nodes."""

    counts: np.ndarray
    # The rules.
    end: int
    margin: float  # how far a candidate may trail its sentence's best
    unsure: float  # a hypothesis with a lower mean log-probability may not end before its sentence's `shortest`
    coverage: float
    gives_up: bool  # on a hypothesis that cannot catch up with a finished one
    patience: int  # tokens that such a hypothesis is taken to have left, beyond an eighth of its length
    penalties: np.ndarray  # by length
    # For each sentence.
    limit: np.ndarray
    shortest: np.ndarray
    source_length: np.ndarray
    may_loop: np.ndarray
    places: np.ndarray  # how many hypotheses it may still have
    best: np.ndarray  # the score of its best ended hypothesis
    # For each live hypothesis, grouped by sentence. Matrices with two halves change them at each step.
    sentence: np.ndarray  # [2, rows]
    total: np.ndarray  # [2, rows]
    paths: np.ndarray  # [2 * rows, steps]
    offered_values: np.ndarray  # [rows, offers] log-probabilities, best first
    offered_tokens: np.ndarray
    # For each choice. After `advance`, the first two describe the live hypotheses.
    parent: np.ndarray
    token: np.ndarray
    log_probability: np.ndarray
    # For each node.
    node_token: np.ndarray
    node_log_probability: np.ndarray
    node_row: np.ndarray  # in `attention`
    attention: np.ndarray  # [rows of all steps, L]
    # For each finished hypothesis.
    finished: np.ndarray  # [rows, 5] whether it ended, its score, its sentence, and its path's start and end
    finished_paths: np.ndarray  # end to end
    work: np.ndarray  # [2, rows]


@inlined
def _looping_token(job: Ledger, row: int, length: int) -> int:
    """The token that would come four times running, or complete a phrase's third time; or -1."""
    path = job.paths[row]
    for period in range(1, min(LONGEST_PHRASE, (length + 1) // 3) + 1):
        needed, matched = max(2 * period - 1, 2), 0
        while matched < min(needed, length - period):
            if job.node_token[path[length - 1 - matched]] != job.node_token[path[length - 1 - matched - period]]:
                break
            matched += 1
        if matched == needed:
            return job.node_token[path[length - period]]
    return -1


@inlined
def _hold_back(job: Ledger, first: int, last: int, length: int) -> None:
    """Keep a sentence's unsure hypotheses from ending early, if any has more to say.

    One whose likeliest token is the end is given up, since all that it could add is nonsense.
    """
    heads, barred, has_more = job.work[0], job.work[1], False
    for row in range(first, last):
        has_more |= job.offered_tokens[row, 0] != job.end
    for row in range(first, last):
        if has_more and barred[row] < 0 and job.total[length & 1, row] < job.unsure * length:
            barred[row] = job.end
            if job.offered_tokens[row, 0] == job.end:
                heads[row] = job.offered_tokens.shape[1]


@kernel
def merge(job: Ledger) -> None:
    """Choose each sentence's best offers. Its next best is always at the head of one of its rows."""
    length, live, rows = job.counts[LENGTH], job.counts[LIVE], len(job.parent)
    sentence, total, heads, barred = job.sentence[length & 1], job.total[length & 1], job.work[0], job.work[1]
    values, tokens, offers = job.offered_values, job.offered_tokens, job.offered_tokens.shape[1]
    first = chosen = 0
    while first < live:
        last, floor = first, -np.inf
        while last < live and sentence[last] == sentence[first]:
            heads[last] = 0
            barred[last] = (
                -1 if job.may_loop[sentence[last]] else _looping_token(job, (length & 1) * rows + last, length)
            )
            last += 1
        if length + 1 < job.shortest[sentence[first]]:
            _hold_back(job, first, last, length)
        for _ in range(job.places[sentence[first]]):
            best, winner = floor, -1
            for row in range(first, last):
                if heads[row] < offers and tokens[row, heads[row]] == barred[row]:
                    heads[row] += 1
                if heads[row] < offers and total[row] + values[row, heads[row]] > best:
                    best, winner = total[row] + values[row, heads[row]], row
            if winner < 0:
                break
            job.parent[chosen], job.token[chosen] = winner, tokens[winner, heads[winner]]
            job.log_probability[chosen] = values[winner, heads[winner]]
            heads[winner] += 1
            chosen, floor = chosen + 1, max(floor, best - job.margin)
        first = last
    job.counts[CHOSEN] = chosen


@inlined
def _extend(path: np.ndarray, length: int, node: int, longer: np.ndarray) -> None:
    for index in range(length):
        longer[index] = path[index]
    longer[length] = node


@inlined
def _coverage(job: Ledger, path: np.ndarray, length: int, sentence: int) -> float:
    """GNMT's equation 14, over real source tokens only."""
    logs = 0.0
    for column in range(job.source_length[sentence]):
        covered = 0.0
        for index in range(length):
            covered += job.attention[job.node_row[path[index]], column]
        logs += np.log(min(max(covered, 1e-10), 1.0))
    return logs


@kernel
def advance(job: Ledger) -> int:
    """Finish the chosen hypotheses that are done, keep the others that can still win, and say how many those are."""
    counts, rows, is_done = job.counts, len(job.parent), job.work[0]
    now, later, length = counts[LENGTH] & 1, 1 - (counts[LENGTH] & 1), counts[LENGTH] + 1
    for choice in range(counts[CHOSEN]):
        node, parent = counts[NODES] + choice, job.parent[choice]
        job.node_token[node], job.node_log_probability[node] = job.token[choice], job.log_probability[choice]
        job.node_row[node] = counts[ROWS_SO_FAR] + parent
        sentence, ended = job.sentence[now, parent], job.token[choice] == job.end
        is_done[choice] = ended or length == job.limit[sentence]
        if is_done[choice]:
            entry, path = job.finished[counts[FINISHED]], job.finished_paths[counts[FINISHED_NODES] :]
            _extend(job.paths[now * rows + parent], length - 1, node, path)
            score = (job.total[now, parent] + job.log_probability[choice]) / job.penalties[length]
            if job.coverage:
                score += job.coverage * _coverage(job, path, length, sentence)
            entry[0], entry[1], entry[2], entry[3] = ended, score, sentence, counts[FINISHED_NODES]
            entry[4] = counts[FINISHED_NODES] = counts[FINISHED_NODES] + length
            counts[FINISHED] += 1
            if ended:
                job.best[sentence] = max(job.best[sentence], score)
    live = 0
    for choice in range(counts[CHOSEN]):
        parent = job.parent[choice]
        sentence, total = job.sentence[now, parent], job.total[now, parent] + job.log_probability[choice]
        # Totals only fall, so the most that a hypothesis can hope for is its total spread over a longer length.
        hoped = min(job.limit[sentence], length + length // 8 + job.patience)
        if is_done[choice] or (job.gives_up and total / job.penalties[hoped] < job.best[sentence]):
            job.places[sentence] -= 1
            continue
        job.sentence[later, live], job.total[later, live] = sentence, total
        _extend(job.paths[now * rows + parent], length - 1, counts[NODES] + choice, job.paths[later * rows + live])
        job.parent[live], job.token[live] = parent, job.token[choice]
        live += 1
    counts[NODES] += counts[CHOSEN]
    counts[ROWS_SO_FAR] += counts[LIVE]
    counts[LENGTH], counts[LIVE] = length, live
    return live
