"""Which proposal each cell's vote joins, and the features that each proposal gathers."""

import torch
import torch.nn.functional as F
from torch import Tensor

from pansr_core.kernels.dispatch import triton_runs, tuned, tuned_inference
from pansr_core.kernels.levels import LevelSizes, cell_counts, cell_table, take_cells

RADIUS = 0.02


def nearest_centre(votes: Tensor, sizes: LevelSizes, centres: Tensor, levels: Tensor) -> Tensor:
    """The index of the nearest centre on each vote's level, or K where the vote joins none.

    A vote joins none if that centre is RADIUS or more away, or no nearer than the point (0, 0).

    votes [B, cells, xy]; centres [B, K, xy]; levels [B, K], negative for an unused centre.
    """
    limits = votes.square().sum(-1).clamp_max(RADIUS**2)
    if tuned() and triton_runs(votes):
        from pansr_core.kernels.voting_triton import nearest_centre_triton

        vote_levels = cell_table(sizes, votes.device)[2]
        return nearest_centre_triton(votes, vote_levels, limits, centres, levels)

    count = centres.shape[1]
    distances = []
    indices = []
    for level, level_votes in enumerate(votes.split(cell_counts(sizes), dim=1)):
        on_level = levels == level
        candidates = torch.where(on_level[..., None], centres, 1e9)
        numbers = torch.arange(count, device=votes.device)
        if tuned() and votes.is_cpu:  # free to look at the data: leave out other levels' centres
            numbers = numbers[on_level.any(0) | (numbers == 0)]
            candidates = candidates[:, numbers]
        dx = level_votes[:, :, None, 0] - candidates[:, None, :, 0]
        dy = level_votes[:, :, None, 1] - candidates[:, None, :, 1]
        distance, index = (dx * dx + dy * dy).min(-1)
        distances.append(distance)
        indices.append(numbers[index])
    return torch.where(torch.cat(distances, 1) < limits, torch.cat(indices, 1), count)


def pool_votes(features: Tensor, weights: Tensor, joined: Tensor, peaks: Tensor) -> Tensor:
    """Each proposal's mean feature [B, K, D]: its peak with weight 1, its voters with theirs.

    features [B, cells, D]; weights and joined [B, cells]; peaks [B, K].
    """
    batch, count = peaks.shape
    totals = weights.new_ones(batch, count + 1).scatter_add(1, joined, weights)
    # Divided before the sum, which would overflow half precision on a large object.
    shares = (weights / totals.gather(1, joined)).to(features.dtype)
    if tuned_inference() and features.is_cpu and batch == 1:
        (voters,) = (joined[0] < count).nonzero(as_tuple=True)
        proposals, order = joined[0, voters].sort()
        starts = torch.searchsorted(proposals, torch.arange(count))
        voters = voters[order]
        pooled = F.embedding_bag(
            voters, features[0], starts, mode="sum", per_sample_weights=shares[0, voters]
        )
    else:
        members = shares.new_zeros(batch, count + 1, joined.shape[1])
        pooled = members.scatter_(1, joined[:, None], shares[:, None])[:, :count] @ features
    from_peaks = take_cells(features, peaks) / totals[:, :count, None]
    return (pooled + from_peaks).to(features.dtype)
