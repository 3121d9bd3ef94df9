WRONG = {
    "28_changes": [
        ("(found.description, found.args_schema)", "found.description", "an argument with a new description"),
        ("(found.description, found.args_schema)", "found.args_schema", "another description"),
        ("found.args_schema", "found.args", "now required"),
        ("found.args_schema", "str(found.args_schema)", "keys in another order"),
        ('{name: "removed" for name in old if name not in new}', "{}", "one tool fewer"),
    ],
    "28_notes_server": [
        ('own(note_id)["text"]', 'notes[note_id]["text"]', "The resource must raise"),
        ("        own(note_id)\n", "", "before any question"),
        ("note_id not in notes or ", "", "the same words"),
        (' or not (answer.content or {}).get("sure")', "", "sure is true"),
        ('.get("confirm")', '.get("sure")', "asked again"),
        (
            "            form = ",
            "            del notes[note_id]\n            form = ",
            "Delete nothing until",
        ),
        ("!= user()", '!= "mina"', "Call user() in every request"),
    ],
}

RIGHT = {
    "28_changes": [("for name in new:", "for name in sorted(new, reverse=True):")],
    "28_notes_server": [('"confirm"', '"check"'), ('f"You have no note {note_id}."', '"Not found."')],
}
