# A study on Kubernetes, with the KubeRay operator, 1.5.1 or newer. Replace the image and
# MLFLOW_HOST, and make a PersistentVolumeClaim named tolman-runs. It is not in this file, so that
# deleting the job cannot delete the results.
#
#   kubectl apply --filename cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tolman
spec:
  # It asks for no resources, so Ray runs it on the head, where the volume is.
  entrypoint: >-
    tolman run experiment=t2_detour
    cluster.address=auto cluster.can_grow=true
    tracking.uri=http://MLFLOW_HOST:5000 output_dir=/runs
  backoffLimit: 2  # each retry has a new cluster, and resumes from /runs
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token  # KubeRay makes the token, and keeps it in a Secret
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # no cells here: one that ran out of memory would take the driver with it
      template:
        spec:
          securityContext:
            fsGroup: 1000  # lets the image's user write to the volume
          containers:
            - name: head
              image: registry.example/tolman:0.2.0  # built from cluster/Dockerfile
              envFrom:
                # MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, if the server asks for them
                - secretRef: {name: tolman-tracking, optional: true}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: runs, mountPath: /runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: tolman-runs}
    workerGroupSpecs:
      # One cell to a pod, since a cell that fills a pod's memory ends all that runs there.
      # If an agent's `resources` ask for more, add a group that has it.
      - groupName: cells
        replicas: 1
        minReplicas: 1
        maxReplicas: 32
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: registry.example/tolman:0.2.0
                resources:
                  requests: {cpu: "1", memory: 4Gi}
                  limits: {cpu: "1", memory: 4Gi}
