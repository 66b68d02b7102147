# Stands for `kubeadm token create`.
{% set folder = grains['demo_root'] ~ '/etc/cluster' %}

{{ folder }}:
  file.directory:
    - makedirs: True
    - mode: '0700'

token:
  cmd.run:
    - name: od -An -N16 -tx1 /dev/urandom | tr -d ' \n' | tee issued
    - cwd: {{ folder }}
