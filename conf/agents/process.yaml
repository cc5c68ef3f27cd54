# A program in any language, which speaks JSON lines. It needs the setting command.
process:
  _target_: tolman_agents.adapters.process.Process
  baseline: false
