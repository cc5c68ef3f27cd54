# For experiment=scaling: the sides that the family lists under `variants`, if any.
name: size
setting: side
criterion: ${oc.select:test.settings.enough,null}  # the score to cross, in place of the criteria
