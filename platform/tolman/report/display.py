"""The study that `tolman.run` and `tolman.load` return: one that a notebook can display."""

from tolman.storage import folder


class Study(folder.Study):
    __doc__ = folder.Study.__doc__

    def _repr_html_(self) -> str:
        from tolman.report.summary import render_summary  # It loads Matplotlib.

        return render_summary(self)


def displayable(study: folder.Study) -> Study:
    return Study(**vars(study))
