uri: null  # of an MLflow server or database; null is mlflow.db in output_dir
experiment: null  # MLflow's experiment, such as /Users/ADDRESS/tolman on Databricks; null is the study's own name
