_target_: rcgdm.scores.hats.Hats
ridge: 0.1 # the penalty on the last layer, in designs for each hat
counts: true # beyond 65,536 designs, learn from the counts in a grid's cells
fresh_labels: false # true integrates the labels' noise out, which Algorithm 1 does not
