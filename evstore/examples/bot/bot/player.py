"""A Connect Four player. It gives each open column a value, and plays the highest."""


def value(board, column, me, dice):
    total = 0

    # attack

    # defence

    # position

    # foresight

    # lines

    return total + dice.random()


def choose(board, me, dice):
    return max(board.open_columns(), key=lambda column: value(board, column, me, dice))
