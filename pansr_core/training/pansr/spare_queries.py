"""A loss that empties the masks of stuff queries that have no target.

The merge keeps even a faint stuff query, and drops a segment that loses a fifth of its mask to
others. So a spare query with a large mask can make all of a picture's water void.
"""

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from pansr_core.training.objective import to_device
from pansr_core.training.pansr.matching import Matches, Predictions
from pansr_core.training.pansr.points import sample_maps
from pansr_core.training.targets import IGNORED

_MOST_POINTS = 512  # such masks are large


def spare_mask_loss(
    stuff: Predictions, matches: Matches, features: Tensor, index: Tensor, points: Tensor
) -> Tensor:
    """Summed over pictures, layers and queries; the mean over `points` [B, P, 2], void being 0."""
    points = points[:, :_MOST_POINTS]
    is_spare = np.ones(stuff.embeddings.shape[:3], bool)
    is_spare[matches.images, matches.predictions, matches.queries] = False
    logits = stuff.embeddings @ sample_maps(features, points)[:, None]
    is_void = sample_maps((index == IGNORED).float()[:, None], points) > 0
    per_query = F.softplus(logits).masked_fill(is_void[:, None], 0).mean(3)
    return per_query.masked_fill(~to_device(is_spare, features.device), 0).sum()
