"""The topics of news articles, and one article with each word in the colour of its topic.

python examples/news.py page.html ap_counts.npz ap_vocab.txt

The files hold the counts and the words of the Associated Press sample that comes with Blei's lda-c.
"""

import sys
from html import escape
from pathlib import Path

import numpy as np
from scipy import sparse

from latentx import LatentDirichletAllocation

COLOURS = ["#c0392b", "#1f618d", "#1e8449", "#b9770e"]


def main(page: str, counts_file: str, words_file: str) -> None:
    counts = sparse.load_npz(counts_file).tocsr()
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
    words = " ".join(map(coloured, table["word"], table["topic"]))
    Path(page).write_text(f'<meta charset="utf-8"><ul>{legend}</ul><p>{words}</p>', "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
