"""From messages as they really arrive to whole cases.

    message → sources → part → (journal) → sensors | joining → derived → case → stage → learner

Nothing here reads a clock or a socket. Time comes with the parts, so the same parts always give the
same cases, however they are cut into batches.
"""
