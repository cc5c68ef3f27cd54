# A language model on any OpenAI-compatible server. It needs the settings model and base_url.
language_model:
  _target_: tolman_agents.adapters.language_model.LanguageModel
  needs: [discrete_actions, discrete_observations]
  outside_weights: true
  baseline: false
