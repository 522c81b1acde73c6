from drop7.report.view import View


class ToyView(View):
    def tables(self):
        rows = [[str(action), f"{point['meanScore']:.2f}"] for action, point in enumerate(self.result.trials[0].curve)]
        return {"Actions tried": (["Action", "Mean"], rows)}
