repo:
  namespace: rocpd2otf2
  api: v2.0
