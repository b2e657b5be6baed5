max_iterations: 400
prompt:
  system_message: You design rules for online bin packing. Fuller bins score higher.
evaluator:
  timeout: 10
