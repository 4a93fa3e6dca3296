"""BLEU-2 of echoing the query, and of always giving the corpus's most common reply.

python -m benchmarks.reply_baselines test_with_replies.txt train.txt
"""

import sys
from collections import Counter
from pathlib import Path

from solution.files.conversations.reader import read_conversations
from solution.multiturn.bleu import bleu

if __name__ == "__main__":
    test, train = (
        [record.value.texts for record in read_conversations(Path(name))] for name in sys.argv[1:3]
    )
    references = [session[-1] for session in test]
    [(commonest, _)] = Counter(session[-1] for session in train).most_common(1)
    for name, replies in (
        ("echo", [session[-2] for session in test]),
        (commonest, [commonest] * len(test)),
    ):
        print(f"{name}: {bleu(replies, references, 2, 'character'):.4f}")
