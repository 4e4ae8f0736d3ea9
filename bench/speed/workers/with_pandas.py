"""pandas, whose inputs are Series."""

import numpy as np
import pandas as pd
from server import Server

Server(pd.__version__, {"np": np}, lambda numbers, dtype: pd.Series(numbers, dtype=dtype)).serve()
