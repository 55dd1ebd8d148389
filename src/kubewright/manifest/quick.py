class Unusual(Exception):
    pass


class QuickParser:
    def __init__(self, dialect):
        pass

    def parse(self, text, first_line, lines):
        raise Unusual
