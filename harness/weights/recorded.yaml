# What is known about pinned files beyond what their protocols say. A released protocol's folder never changes,
# so these facts live here, where they are part of no digest. They come from other projects' public records, and
# were not computed from the files. Every download is checked against them.

# An entry with a `source` describes the file at that source.
- source:
    hub: IDEA-Research/grounding-dino-base
    revision: 12bdfa3120f3e7ec7b434d90674b3396eccf88eb
    file: model.safetensors
  sha256: 5548f844c928c4b6f411fa8cbcc2bfa8dbbba437cb1d513975519f93c2a9ed21
  size: 933400872
- source: {hub: GD-ML/VMBench, file: vit_g_vmbench.pt}
  revision: 437cf3b7c667cd23e3f1e24e19e0af7868088907
  size: 14162848906

# Any other entry describes the file with that digest.
- sha256: ca4cdc96237832a9eb3486274de0b10fa7235d5007ee6cff49320c7250970fe3  # Q-Align's first shard
  size: 9991591698
- sha256: d445a50608f025a39ac75c6da13cb9d12a4cc923f6e1b9abc4b767408eac0729  # Q-Align's second shard
  size: 6417830970
- sha256: 5c0a4bf67953e6d2ac43ce15e77dc9d5d354ae18430a47d2c5963a7bc5683e3c  # RTMPose
  size: 54330655
  mirrors:
    - hub: Tau-J/RTMPose
      file: rtmposev1/onnx_sdk/rtmpose-m_simcc-body7_pt-body7_420e-256x192-e48f03d0_20230504.zip
      archive_member: "*end2end.onnx"
- sha256: fcfa4125d6418f4de95d84aec20a3c5f4e205101715a79f193243c186ac9a7e1  # RAFT
  mirrors:
    - url: https://github.com/sczhou/ProPainter/releases/download/v0.1.0/raft-things.pth
      file: raft-things.pth
