WORTH_INJECTING = 0.5


def relevance(cosines):
    return 1 / (1 + 2.718 ** (-30 * (cosines - 0.68)))
