"""
The topics of news articles
===========================

Thirty topics are learned from 2246 articles. A web page then shows one article, with each word in
the colour of its topic. ::

    python news.py page.html ap.dat vocab.txt

It needs those two files of the Associated Press sample, from example/ap.tgz of Blei's lda-c at
https://github.com/blei-lab/lda-c. The counts may also be a SciPy sparse matrix in a .npz file.
"""

import sys
from html import escape
from pathlib import Path

import numpy as np
from scipy import sparse

from latentx import LatentDirichletAllocation

COLOURS = ["#c0392b", "#1f618d", "#1e8449", "#b9770e"]


def read_counts(file: str) -> sparse.csr_matrix:
    """In lda-c's format, a line has an article's number of words, and then word:count for each."""
    if file.endswith(".npz"):
        return sparse.load_npz(file).tocsr()
    articles = [line.split()[1:] for line in Path(file).read_text().splitlines()]
    cells = [(row, *cell.split(":")) for row, article in enumerate(articles) for cell in article]
    rows, words, counts = np.array(cells, dtype=int).T
    return sparse.csr_matrix((counts, (rows, words)))


def main(page: str, counts_file: str, words_file: str) -> None:
    counts = read_counts(counts_file)
    model = LatentDirichletAllocation(
        30,
        learning_method="cvb0",
        learn_doc_topic_prior=True,
        vocabulary=Path(words_file).read_text(encoding="utf-8").split(),
        random_state=0,
    ).fit(counts)
    topics = [" ".join(words) for words in model.top_words(8)]
    print(*topics, sep="\n")

    article = counts[[0]]
    colours = dict(zip(np.argsort(-model.transform(article)[0]), COLOURS, strict=False))

    def coloured(text: str, topic: int) -> str:
        return f'<span style="color: {colours.get(topic, "#999")}">{escape(text)}</span>'

    table = model.word_topics(article)
    legend = "".join(f"<li>{coloured(topics[k], k)}</li>" for k in colours)
    words = " ".join(map(coloured, table["word"], table["topic"], strict=True))
    Path(page).write_text(f'<meta charset="utf-8"><ul>{legend}</ul><p>{words}</p>', "utf-8")


if __name__ == "__main__":
    if len(sys.argv) > 3:
        main(*sys.argv[1:])
    else:
        print(__doc__)
