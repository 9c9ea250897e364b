"""Create and compare a user's files."""

USER_TEXT = "Mine."


def create_user_file(path, text=USER_TEXT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
