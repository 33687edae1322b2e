"""The network engine. It sees arrays and tensors only.

A network is built, read and stored as numpy arrays. Only `fit` and its learners need torch.

Every weight has a leading *member* axis, so that seeds, folds and candidate settings train as one
batched product. Activations are (members, patients, units); a member axis of one is shared by all.
"""
