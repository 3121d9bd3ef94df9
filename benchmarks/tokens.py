"""Requests and tokens for each lesson, as the model's server counted them when the lesson was recorded."""

from course_runtime.replies import recordings
from course_utils import data_path, session


def main() -> None:
    rows = {}
    for path in sorted(data_path(f"recordings/{session.SET}").glob("*.json")):
        replies = [exchange["reply"] for exchange in recordings.read(path).exchanges]
        tokens = (sum(reply.get(kind, 0) for reply in replies) for kind in ("input_tokens", "output_tokens"))
        rows[path.stem[:2]] = [len(replies), *tokens]
    rows["All"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    print("| Lesson | Requests | Input tokens | Output tokens |\n|---|--:|--:|--:|")
    for name, counts in rows.items():
        print("|", " | ".join([name, *(f"{count:,}" for count in counts)]), "|")


if __name__ == "__main__":
    main()
