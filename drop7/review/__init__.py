"""Why a policy loses at Drop7: its moves, as the champion judges them."""
