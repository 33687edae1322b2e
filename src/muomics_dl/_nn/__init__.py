"""The network engine. It sees tensors only.

Every tensor has a leading *member* axis, so that seeds, folds and candidate settings train as one
batched product. Activations are (members, patients, units); a member axis of one is shared by all.
"""
