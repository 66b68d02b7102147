# Stands for `kubeadm join`.
{{ grains['demo_root'] }}/etc/cluster/token:
  file.managed:
    - contents_pillar: join_token
    - makedirs: True
    - mode: '0600'
