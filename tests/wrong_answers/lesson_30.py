import random

import numpy as np


def averages_each_message_first(messages):
    taught = [m for m in messages if m["role"] == "assistant" and m.get("weight", 1)]
    return np.mean([-np.log(m["probabilities"]).mean() for m in taught]) if taught else 0.0


def changes_the_base(W, A, B, alpha):
    W += alpha / len(A) * B @ A
    return W


def cuts_the_list(examples, count):
    return examples[:-count], examples[-count:]


def chooses_at_random(examples, count):
    chosen = random.sample(sorted({each["wording"] for each in examples}), count)
    return [[each for each in examples if (each["wording"] in chosen) == side] for side in (False, True)]


WRONG = {
    "30_masked_loss": [
        ("-math.log(p)", "math.log(p)", "mean of -log(p)"),
        ('m["role"] == "assistant"', 'm["role"] != "user"', "only the assistant"),
        (averages_each_message_first, "counts equally"),
        (' and m.get("weight", 1) == 1', "", "weight is 0"),
        (" if losses else 0.0", "", "ZeroDivisionError"),
    ],
    "30_merge": [
        (changes_the_base, "Do not change W"),
        ("alpha / rank", "alpha", "alpha / rank"),
        ("A.shape[0]", "A.shape[1]", "alpha / rank"),
        ("B @ A", "A @ B", "Add the product of B and A"),
    ],
    "30_split": [
        (cuts_the_list, "in both sets"),
        ("return train, test", "return test, train", "exactly count wordings"),
        ("return train, test", "return examples, test", "exactly once"),
    ],
}

RIGHT = {
    "30_masked_loss": [("sum(losses) / len(losses)", '__import__("numpy").mean(losses)')],
    "30_merge": [("alpha / rank * (B @ A)", "B.dot(A * alpha) / rank")],
    "30_split": [chooses_at_random],
}
