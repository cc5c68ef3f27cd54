# Ray on machines that you reach by SSH, and that have Docker. Replace the image and the words in
# capitals. Then, where ray[default] is installed:
#
#   ray up cluster/ray.yaml
#   ray exec cluster/ray.yaml 'tolman run experiment=t2_detour cluster.address=auto output_dir=/runs'
#   ray down cluster/ray.yaml
cluster_name: tolman
auth_mode: token  # `ray up` copies ~/.ray/auth_token to the nodes, and makes one if there is none

provider:
  type: local
  head_ip: HEAD_IP
  worker_ips: [WORKER_IP_1, WORKER_IP_2]

auth:
  ssh_user: SSH_USER
  ssh_private_key: ~/.ssh/SSH_KEY  # copied to the head, which starts the workers

docker:
  image: registry.example/tolman:0.2.0  # built from cluster/Dockerfile
  container_name: tolman
  run_options:
    - --user=root  # to read the key and the token, whichever user owns them on the host
    - --ulimit=nofile=65536:65536
    # Ray's monitor would kill every cell when one fills memory. The kernel kills only that one.
    - --env=RAY_memory_monitor_refresh_ms=0
  head_run_options:
    - --volume=/srv/tolman:/runs  # output_dir: on the head's own disk, so it outlives the cluster

head_start_ray_commands:
  - ray stop
  # Autoscaler v2 counts the head among the workers, and would leave one machine out.
  - RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
