"""The one inference core, which serves learning, exact queries and approximations alike.

For each piece of evidence, in a `Workspace`:

    reduction     drop barren and observed variables; what is left are small tables ("factors")
    support       drop the states that zeros rule out
    ordering      choose the order in which to sum the variables out
    clusters      turn that order into a tree of clusters, and so know the cost
    planning      do as much of the three steps above as pays
    propagation   pass messages up and down the clusters, each through `contraction` or `lone`
"""
