-- Each time that a program was measured.

select phase, seed, score, seconds from measurements where run = $run and id = $id order by number
