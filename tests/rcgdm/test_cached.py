from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from rcgdm.cached import cached_property


def test_two_objects_compute_their_property_at_the_same_time_and_once():
    both_inside = Barrier(2, timeout=30)

    class Job:
        @cached_property
        def place(self):
            return both_inside.wait()

    jobs = [Job(), Job()]
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda job: job.place, jobs))
    assert sorted(places) == [0, 1]
    assert [job.place for job in jobs] == places
